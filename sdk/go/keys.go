package csidhd

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"strings"

	"csidhd/internal/call"
	"csidhd/internal/keyspace"
)

// Key is our own key: a *PrivateKey or a HeldKey. Public keys and ciphertexts are plain bytes.
type Key interface {
	addTo(request *call.Request, e *Exchanger) error
}

// PrivateKey is a key that lies in its suite's key space. Printing it shows only the suite.
type PrivateKey struct {
	suite *keyspace.Suite
	bytes *[]byte // Behind a pointer, which fmt does not follow when it prints a structure around the key.
}

// HeldKey is the name of a key that the daemon holds.
type HeldKey string

func findSuite(name string) (*keyspace.Suite, error) {
	var names []string
	for _, suite := range keyspace.Suites {
		if name == "" || name == suite.Name {
			return suite, nil
		}
		names = append(names, suite.Name)
	}
	return nil, call.Fail("UNKNOWN_SUITE",
		fmt.Sprintf("there is no suite %q; the suites are %s", name, strings.Join(names, ", ")))
}

func makeKey(suiteName string, bytesFor func(*keyspace.Suite) ([]byte, error)) (*PrivateKey, error) {
	suite, err := findSuite(suiteName)
	if err != nil {
		return nil, err
	}
	bytes, err := bytesFor(suite)
	if err != nil {
		return nil, err
	}
	return &PrivateKey{suite, &bytes}, nil
}

// GeneratePrivateKey draws a private key alone, which takes microseconds. A nil stream is crypto/rand's. The same bytes
// always give the same key, which in the ctidh suites is the one that highctidh draws. An error of the stream is
// returned as it is.
func GeneratePrivateKey(suite string, stream io.Reader) (*PrivateKey, error) {
	if stream == nil {
		stream = rand.Reader
	}
	return makeKey(suite, func(found *keyspace.Suite) ([]byte, error) { return found.Draw(stream) })
}

// ParsePrivateKey checks that the bytes are a key of the suite, and copies them.
func ParsePrivateKey(suite string, encoded []byte) (*PrivateKey, error) {
	return makeKey(suite, func(found *keyspace.Suite) ([]byte, error) { return found.Parse(encoded) })
}

// Suite is the name of the key's suite.
func (k *PrivateKey) Suite() string { return k.suite.Name }

// Bytes gives a copy to store.
func (k *PrivateKey) Bytes() []byte { return append([]byte(nil), *k.bytes...) }

// Equal compares in constant time.
func (k *PrivateKey) Equal(other *PrivateKey) bool {
	return k.suite == other.suite && subtle.ConstantTimeCompare(*k.bytes, *other.bytes) == 1
}

// Wipe zeroes the key, which no call may be using. From then on it is refused with ZERO_KEY.
func (k *PrivateKey) Wipe() { call.Wipe(*k.bytes) }

func (k *PrivateKey) String() string { return "a private key of " + k.suite.Name }

func (k *PrivateKey) addTo(request *call.Request, e *Exchanger) error {
	if k == nil || k.suite == nil {
		return errNoKey
	}
	if k.suite != e.suite {
		return call.Fail("WRONG_SUITE", "the key is of "+k.suite.Name+", and the Exchanger of "+e.suite.Name)
	}
	request.PrivateKey = *k.bytes
	return nil
}

var errNoKey = call.Fail("BAD_ARGUMENT", "the key is nil or empty")

func (name HeldKey) addTo(request *call.Request, e *Exchanger) error {
	if !e.holdsKeys {
		return call.Fail("BAD_ARGUMENT", "only a daemon holds keys by name")
	}
	// This keeps a full batch within the daemon's largest message.
	if len(name) == 0 || len(name) > 255 || strings.ContainsRune(string(name), 0) {
		return call.Fail("BAD_ARGUMENT", "a key's name must have from 1 to 255 bytes, and no NUL")
	}
	request.KeyName = string(name)
	return nil
}
