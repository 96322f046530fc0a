package ctidh

import (
	"context"
	"io"

	"csidhd"
	"csidhd/internal/call"
)

// Must is for the functions of highctidh that have no error among their results.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Generate draws the key that highctidh draws from the same bytes. A nil stream is crypto/rand's.
func Generate[S Size](stream io.Reader) (*PrivateKey[S], error) {
	drawn, err := csidhd.GeneratePrivateKey(parametersOf[S]().suite, stream)
	if err != nil {
		return nil, err
	}
	defer drawn.Wipe()
	key, bytes := new(PrivateKey[S]), drawn.Bytes()
	defer call.Wipe(bytes)
	copy(key.bytes(), bytes)
	return key, nil
}

type action func(ctx context.Context, e *csidhd.Exchanger, key csidhd.Key) ([]byte, error)

// act panics with ErrCTIDH on a bad key, as highctidh does. It returns the errors that highctidh cannot have.
func (p *PrivateKey[S]) act(perform action) (curve []byte, err error) {
	parameters := parametersOf[S]()
	key, err := csidhd.ParsePrivateKey(parameters.suite, p.bytes())
	if err != nil {
		panic(parameters.ErrCTIDH)
	}
	defer key.Wipe()
	err = parameters.ask(parameters.ErrCTIDH, func(ctx context.Context, e *csidhd.Exchanger) (err error) {
		curve, err = perform(ctx, e, key)
		return err
	})
	if err == parameters.ErrCTIDH {
		panic(err)
	}
	return curve, err
}

// GroupAction gives the key's action on a curve, which may be the base curve.
func GroupAction[S Size](key *PrivateKey[S], start *PublicKey[S]) (*PublicKey[S], error) {
	end := new(PublicKey[S])
	curve, err := key.act(func(ctx context.Context, e *csidhd.Exchanger, own csidhd.Key) ([]byte, error) {
		if start.Equal(end) {
			return e.PublicKey(ctx, own)
		}
		return e.Derive(ctx, own, start.bytes())
	})
	if err != nil {
		return nil, err
	}
	defer call.Wipe(curve)
	copy(end.bytes(), curve)
	return end, nil
}

// Public computes the public key.
func (p *PrivateKey[S]) Public() *PublicKey[S] { return Must(GroupAction(p, new(PublicKey[S]))) }

// DeriveSecret gives the shared curve, which is not hashed. It refuses the base curve, with which that would be our own
// public key.
func (p *PrivateKey[S]) DeriveSecret(publicKey *PublicKey[S]) []byte {
	return Must(p.act(func(ctx context.Context, e *csidhd.Exchanger, own csidhd.Key) ([]byte, error) {
		return e.Derive(ctx, own, publicKey.bytes())
	}))
}

// Blind replaces the key with the blinding factor's action on it.
func (p *PublicKey[S]) Blind(blindingFactor *PrivateKey[S]) error {
	blinded, err := GroupAction(blindingFactor, p)
	if err == nil {
		*p = *blinded
	}
	return err
}
