package ctidh

import (
	"context"
	"crypto/subtle"
	"encoding/base64"
	"fmt"

	"csidhd"
	"csidhd/internal/call"
)

// Keys are arrays, so that they can be copied as values and their zero value works, as in highctidh.
const maxKeySize = 512

// PublicKey is a public key. Its zero value is the base curve.
type PublicKey[S Size] struct{ array [maxKeySize]byte }

// PrivateKey is a private key. Its zero value must be loaded before use.
type PrivateKey[S Size] struct{ array [maxKeySize]byte }

func (p *PublicKey[S]) bytes() []byte  { return p.array[:parametersOf[S]().PublicKeySize] }
func (p *PrivateKey[S]) bytes() []byte { return p.array[:parametersOf[S]().PrivateKeySize] }

// Bytes gives a copy of the key.
func (p *PublicKey[S]) Bytes() []byte { return append([]byte(nil), p.bytes()...) }

// Bytes gives a copy of the key.
func (p *PrivateKey[S]) Bytes() []byte { return append([]byte(nil), p.bytes()...) }

// FromBytes loads and validates a key. One that fails validation is kept, so that using it fails too.
func (p *PublicKey[S]) FromBytes(data []byte) error {
	parameters := parametersOf[S]()
	if len(data) != parameters.PublicKeySize {
		return parameters.ErrPublicKeySize
	}
	copy(p.bytes(), data)
	return parameters.ask(parameters.ErrPublicKeyValidation, func(ctx context.Context, e *csidhd.Exchanger) error {
		return e.Validate(ctx, p.bytes())
	})
}

// FromBytes loads a key. One that is all zeros or outside the key space gives a csidhd.ErrInvalidKey that says why.
func (p *PrivateKey[S]) FromBytes(data []byte) error {
	parameters := parametersOf[S]()
	if len(data) != parameters.PrivateKeySize {
		return parameters.ErrPrivateKeySize
	}
	checked, err := csidhd.ParsePrivateKey(parameters.suite, data)
	if err != nil {
		return parameters.named(err)
	}
	checked.Wipe()
	copy(p.bytes(), data)
	return nil
}

// Equal compares in constant time.
func (p *PublicKey[S]) Equal(publicKey *PublicKey[S]) bool {
	return subtle.ConstantTimeCompare(p.bytes(), publicKey.bytes()) == 1
}

// Equal compares in constant time.
func (p *PrivateKey[S]) Equal(privateKey *PrivateKey[S]) bool {
	return subtle.ConstantTimeCompare(p.bytes(), privateKey.bytes()) == 1
}

// Reset zeroes the key.
func (p *PublicKey[S]) Reset() { call.Wipe(p.bytes()) }

// Reset zeroes the key.
func (p *PrivateKey[S]) Reset() { call.Wipe(p.bytes()) }

// String names the type.
func (p *PublicKey[S]) String() string {
	return fmt.Sprintf("Ctidh%d_PublicKey", parametersOf[S]().Bits)
}

// String names the type.
func (p *PrivateKey[S]) String() string {
	return fmt.Sprintf("Ctidh%d_PrivateKey", parametersOf[S]().Bits)
}

// MarshalBinary is Bytes.
func (p *PublicKey[S]) MarshalBinary() ([]byte, error) { return p.Bytes(), nil }

// MarshalBinary is Bytes.
func (p *PrivateKey[S]) MarshalBinary() ([]byte, error) { return p.Bytes(), nil }

// UnmarshalBinary is FromBytes.
func (p *PublicKey[S]) UnmarshalBinary(data []byte) error { return p.FromBytes(data) }

// UnmarshalBinary is FromBytes.
func (p *PrivateKey[S]) UnmarshalBinary(data []byte) error { return p.FromBytes(data) }

// MarshalText gives base64.
func (p *PublicKey[S]) MarshalText() ([]byte, error) { return toText(p.bytes()), nil }

// MarshalText gives base64.
func (p *PrivateKey[S]) MarshalText() ([]byte, error) { return toText(p.bytes()), nil }

// UnmarshalText reads base64.
func (p *PublicKey[S]) UnmarshalText(data []byte) error { return fromText(data, p.FromBytes) }

// UnmarshalText reads base64.
func (p *PrivateKey[S]) UnmarshalText(data []byte) error { return fromText(data, p.FromBytes) }

func toText(key []byte) []byte {
	text := make([]byte, base64.StdEncoding.EncodedLen(len(key)))
	base64.StdEncoding.Encode(text, key)
	return text
}

func fromText(text []byte, load func([]byte) error) error {
	key := make([]byte, base64.StdEncoding.DecodedLen(len(text)))
	defer call.Wipe(key)
	size, err := base64.StdEncoding.Decode(key, text)
	if err != nil {
		return err
	}
	return load(key[:size])
}
