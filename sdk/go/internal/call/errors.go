package call

import "errors"

// The kinds of failure. The package csidhd describes them.
var (
	ErrInvalidKey  = errors.New("csidhd: invalid key")
	ErrUnavailable = errors.New("csidhd: daemon unavailable")
	ErrClosed      = errors.New("csidhd: the Exchanger is closed")
)

// Error is a refusal or a failure.
type Error struct {
	// Reason is the name of a status in csidh.h, such as NOT_SUPERSINGULAR or UNKNOWN_KEY.
	Reason string
	// Message explains it, and holds no secret.
	Message string
}

func (e *Error) Error() string { return e.Reason + ": " + e.Message }

// Unwrap gives the kind of failure, if it is of one.
func (e *Error) Unwrap() error {
	switch e.Reason {
	case "WRONG_LENGTH", "NOT_REDUCED", "SINGULAR", "BASE_CURVE", "NOT_SUPERSINGULAR", "ON_SURFACE",
		"OUTSIDE_KEY_SPACE", "ZERO_KEY":
		return ErrInvalidKey
	case "UNAVAILABLE", "TIMED_OUT", "OVERLOADED":
		return ErrUnavailable
	}
	return nil
}

// Fail makes an Error.
func Fail(reason, message string) error { return &Error{reason, message} }
