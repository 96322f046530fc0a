// Package csidhd does constant-time CSIDH key exchange, in this process or through the daemon csidhd.
//
// Open computes in this process, with cgo and libcsidh. Dial asks a daemon, in pure Go. The build tag csidhd_nocgo
// leaves libcsidh out of a program that uses cgo for other things.
//
// The packages under highctidh replace those of codeberg.org/vula/highctidh.
package csidhd

import (
	"bytes"
	"context"
	"fmt"

	"csidhd/internal/call"
	"csidhd/internal/daemon"
	"csidhd/internal/inprocess"
	"csidhd/internal/keyspace"
)

// Error is a refusal or a failure. Its Reason is the name of a status in csidh.h, such as NOT_SUPERSINGULAR or
// UNKNOWN_KEY, and its Message explains it. A call whose context has ended gives the context's error instead.
type Error = call.Error

// The kinds of failure, for errors.Is.
var (
	// ErrInvalidKey says that a public key, a private key or a ciphertext was refused.
	ErrInvalidKey = call.ErrInvalidKey
	// ErrUnavailable says that the daemon is away, late or overloaded. The call may be tried again.
	ErrUnavailable = call.ErrUnavailable
	// ErrClosed says that Close was called.
	ErrClosed = call.ErrClosed
)

// SecretSize is the length of the KEM's secret.
const SecretSize = call.SecretSize

const maxBatchRequests = 1024

// Exchanger makes the calls of one suite. Any number of goroutines may share it, and their calls then share batches.
type Exchanger struct {
	suite     *keyspace.Suite
	performer call.Performer
	holdsKeys bool
}

// Open computes in this process, on the fastest backend. The empty suite is csidh-512. A call's context ends its wait
// for a slot, but not arithmetic that has begun.
func Open(suite string) (*Exchanger, error) { return OpenBackend(suite, "auto") }

// OpenBackend is Open on a backend such as avx2 or portable.
func OpenBackend(suite, backend string) (*Exchanger, error) {
	return newExchanger(suite, inprocess.Open, backend, false)
}

// Dial asks the daemon at "unix:PATH", or with the empty address at its default. It connects when it must, so the
// daemon need not be running yet, and keeps its connections. A context without a deadline gets one of 30 seconds.
func Dial(suite, address string) (*Exchanger, error) {
	return newExchanger(suite, daemon.Dial, address, true)
}

type opener func(suite *keyspace.Suite, where string) (call.Performer, error)

func newExchanger(suiteName string, open opener, where string, holdsKeys bool) (*Exchanger, error) {
	suite, err := findSuite(suiteName)
	if err != nil {
		return nil, err
	}
	performer, err := open(suite, where)
	if err != nil {
		return nil, err
	}
	return &Exchanger{suite, performer, holdsKeys}, nil
}

// Close frees the connections or the memory. Calls that are under way end as usual. It never fails.
func (e *Exchanger) Close() error {
	e.performer.Close()
	return nil
}

// Suite is the name of the suite.
func (e *Exchanger) Suite() string { return e.suite.Name }

// PublicKeySize is also the length of a ciphertext and of a shared curve.
func (e *Exchanger) PublicKeySize() int { return e.suite.PublicKeySize }

// GenerateKeyPair draws a private key, and computes its public key.
func (e *Exchanger) GenerateKeyPair(ctx context.Context) (key *PrivateKey, publicKey []byte, err error) {
	result := e.performer.Perform(ctx, call.GenerateKeyPair, call.Request{})
	if result.Err != nil {
		return nil, nil, result.Err
	}
	return &PrivateKey{e.suite, &result.Secret}, result.PublicKey, nil
}

// PublicKey gives the public half of a key.
func (e *Exchanger) PublicKey(ctx context.Context, key Key) ([]byte, error) {
	request, err := e.requestWith(key)
	if err != nil {
		return nil, err
	}
	result := e.performer.Perform(ctx, call.GetPublicKey, request)
	return result.PublicKey, result.Err
}

// Validate gives nil for a valid key, and an ErrInvalidKey for a bad one. Any other error is no verdict. The other
// calls validate their peers' keys themselves.
func (e *Exchanger) Validate(ctx context.Context, publicKey []byte) error {
	if err := e.checkLength(publicKey, "public key"); err != nil {
		return err
	}
	return e.performer.Perform(ctx, call.Validate, call.Request{Peer: publicKey}).Err
}

// Encapsulate makes a fresh secret for the owner of the public key, and the ciphertext to send to them.
func (e *Exchanger) Encapsulate(ctx context.Context, publicKey []byte) (ciphertext, secret []byte, err error) {
	if err := e.checkLength(publicKey, "public key"); err != nil {
		return nil, nil, err
	}
	result := e.performer.Perform(ctx, call.Encapsulate, call.Request{Peer: publicKey})
	return result.PublicKey, result.Secret, result.Err
}

// Decapsulate gives the secret of a ciphertext. publicKey is the public half of key.
//
// With a private key, a wrong one gives a wrong secret. With a held key it is refused with WRONG_PUBLIC_KEY, which shows
// that the key was replaced. Nil takes whatever is the key's, and costs a private key one more action.
func (e *Exchanger) Decapsulate(ctx context.Context, key Key, publicKey, ciphertext []byte) ([]byte, error) {
	request, err := e.requestFor(key, ciphertext, "ciphertext")
	switch {
	case err != nil:
	case publicKey == nil && request.KeyName == "":
		publicKey, err = e.PublicKey(ctx, key)
	case request.KeyName != "" && bytes.Equal(publicKey, make([]byte, e.suite.PublicKeySize)):
		err = call.Fail("BASE_CURVE", "the public key is all zeros") // The daemon would not check it.
	case publicKey != nil:
		err = e.checkLength(publicKey, "public key")
	}
	if err != nil {
		return nil, err
	}
	request.PublicKey = publicKey
	result := e.performer.Perform(ctx, call.Decapsulate, request)
	return result.Secret, result.Err
}

// Derive gives the curve that both parties reach. It is not yet a key: hash it with both public keys, or use the KEM.
func (e *Exchanger) Derive(ctx context.Context, key Key, peerPublicKey []byte) ([]byte, error) {
	request, err := e.requestFor(key, peerPublicKey, "peer's public key")
	if err != nil {
		return nil, err
	}
	result := e.performer.Perform(ctx, call.Derive, request)
	return result.Secret, result.Err
}

// Derivation has the arguments of one Derive, and then its outcome.
type Derivation struct {
	Key           Key
	PeerPublicKey []byte
	SharedCurve   []byte
	Err           error
}

// DeriveBatch gives each entry its SharedCurve or its Err, so a bad entry fails only itself. It returns the first Err.
func (e *Exchanger) DeriveBatch(ctx context.Context, derivations []Derivation) error {
	var asked []*Derivation
	var requests []call.Request
	for i := range derivations {
		entry := &derivations[i]
		request, err := e.requestFor(entry.Key, entry.PeerPublicKey, "peer's public key")
		if entry.SharedCurve, entry.Err = nil, err; err == nil {
			asked, requests = append(asked, entry), append(requests, request)
		}
		if len(asked) == maxBatchRequests || (i == len(derivations)-1 && len(asked) > 0) {
			e.settle(ctx, asked, requests)
			asked, requests = nil, nil
		}
	}
	for _, entry := range derivations {
		if entry.Err != nil {
			return entry.Err
		}
	}
	return nil
}

func (e *Exchanger) settle(ctx context.Context, asked []*Derivation, requests []call.Request) {
	results, err := e.performer.DeriveBatch(ctx, requests)
	for i, entry := range asked {
		if entry.Err = err; err == nil {
			entry.SharedCurve, entry.Err = results[i].Secret, results[i].Err
		}
	}
}

func (e *Exchanger) checkLength(curve []byte, what string) error {
	if len(curve) == e.suite.PublicKeySize {
		return nil
	}
	return call.Fail("WRONG_LENGTH", fmt.Sprintf("the %s must have %d bytes, not %d", what, e.suite.PublicKeySize, len(curve)))
}

func (e *Exchanger) requestWith(key Key) (request call.Request, err error) {
	if key == nil {
		return request, errNoKey
	}
	err = key.addTo(&request, e)
	return request, err
}

func (e *Exchanger) requestFor(key Key, peer []byte, what string) (call.Request, error) {
	request, err := e.requestWith(key)
	if err == nil {
		request.Peer, err = peer, e.checkLength(peer, what)
	}
	return request, err
}
