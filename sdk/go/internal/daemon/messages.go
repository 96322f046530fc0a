package daemon

import (
	"strings"
	"unicode"

	"csidhd/internal/call"
)

// The numbers of the fields are those of proto/csidh/v1/key_exchange.proto.

func (c *client) encode(kind call.Kind, request call.Request) message {
	m := message{}.withBytes(1, []byte(c.suite.Name))
	if kind == call.Validate || kind == call.Encapsulate {
		return m.withBytes(2, request.Peer)
	}
	m = m.withBytes(2, request.PrivateKey).withBytes(3, []byte(request.KeyName))
	if kind == call.Decapsulate {
		return m.withBytes(4, request.PublicKey).withBytes(5, request.Peer)
	}
	return m.withBytes(4, request.Peer)
}

// decode copies the results out of the reply.
func (c *client) decode(kind call.Kind, reply fields) (result call.Result) {
	take := func(number uint64, size int) []byte {
		if len(reply.get(number).bytes) != size {
			result.Err = badReply("a result has the wrong length")
		}
		return append([]byte(nil), reply.get(number).bytes...)
	}
	size := c.suite.PublicKeySize
	switch kind {
	case call.GenerateKeyPair:
		result.Secret, result.PublicKey = take(1, c.suite.PrivateKeySize()), take(2, size)
	case call.GetPublicKey:
		result.PublicKey = take(1, size)
	case call.Derive:
		result.Secret = take(1, size)
	case call.Validate:
		if reply.get(1).value == 0 {
			result.Err = refusal(invalidArgument, reply)
		}
	case call.Encapsulate:
		result.PublicKey, result.Secret = take(1, size), take(2, call.SecretSize)
	case call.Decapsulate:
		result.Secret = take(1, call.SecretSize)
	}
	if result.Err != nil {
		call.Wipe(result.Secret)
		return call.Result{Err: result.Err}
	}
	return result
}

func (c *client) decodeBatch(reply fields, count int) ([]call.Result, error) {
	var results []call.Result
	for _, each := range reply {
		if each.number != 1 {
			continue
		}
		entry, err := message(each.bytes).parse()
		if err == nil {
			err = errorIn(entry)
		}
		if err != nil {
			results = append(results, call.Result{Err: err})
		} else {
			results = append(results, c.decode(call.Derive, entry))
		}
	}
	if len(results) != count {
		return nil, badReply("the number of results is wrong")
	}
	return results, nil
}

// errorIn reads the Error that an envelope or a DeriveResult may have.
func errorIn(outer fields) error {
	if outer.get(2).number == 0 {
		return nil
	}
	inner, err := message(outer.get(2).bytes).parse()
	if err != nil {
		return err
	}
	return refusal(inner.get(1).value, inner)
}

const invalidArgument = 3

// generalReasons has libcsidh's status for each of gRPC's, so that all languages give the same reasons.
var generalReasons = map[uint64]string{
	invalidArgument: "BAD_ARGUMENT", 4: "TIMED_OUT", 8: "OVERLOADED", 9: "UNSUPPORTED", 12: "UNSUPPORTED", 14: "UNAVAILABLE",
}

// refusal reads the reason and the message of an Error or a ValidateResponse.
func refusal(code uint64, from fields) error {
	given := &call.Error{Reason: printable(from.get(2).bytes, 64), Message: printable(from.get(3).bytes, 1024)}
	switch given.Reason {
	case "UNKNOWN_SUITE", "UNKNOWN_KEY", "KEY_FORBIDDEN", "WRONG_SUITE", "WRONG_PUBLIC_KEY", "OUT_OF_MEMORY",
		"RANDOMNESS_FAILED":
		return given
	}
	if given.Unwrap() != nil {
		return given
	}
	if general, known := generalReasons[code]; known {
		return call.Fail(general, given.Error())
	}
	return call.Fail("INTERNAL", given.Error())
}

func printable(text []byte, limit int) string {
	if len(text) > limit {
		text = text[:limit]
	}
	return strings.Map(func(letter rune) rune {
		if unicode.IsControl(letter) {
			return '?'
		}
		return letter
	}, string(text))
}
