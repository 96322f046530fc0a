// Package call has what the package csidhd and its two ways of computing say to each other.
package call

import "context"

// Kind is a call, under its number in the native protocol.
type Kind uint64

const (
	GenerateKeyPair Kind = 1
	GetPublicKey    Kind = 2
	Derive          Kind = 3
	DeriveBatch     Kind = 4
	Validate        Kind = 5
	Encapsulate     Kind = 6
	Decapsulate     Kind = 7
)

// SecretSize is the length of the KEM's secret.
const SecretSize = 32

// Request has the arguments that its call takes. They have the right lengths.
type Request struct {
	PrivateKey []byte
	KeyName    string // Stands in for PrivateKey.
	PublicKey  []byte // Our own, for Decapsulate.
	Peer       []byte // The other party's public key, or the ciphertext.
}

// Result has the results of a call, or Err.
type Result struct {
	PublicKey []byte // Or the ciphertext.
	Secret    []byte // The private key, the shared curve or the KEM's secret.
	Err       error
}

// Performer makes the calls of one suite, from any number of goroutines.
type Performer interface {
	Perform(ctx context.Context, kind Kind, request Request) Result
	// DeriveBatch takes up to 1,024 requests. An error is that of them all.
	DeriveBatch(ctx context.Context, requests []Request) ([]Result, error)
	// Close frees what it holds, once the calls that are under way have ended.
	Close()
}

// Wipe zeroes a secret.
//
//go:noinline
func Wipe(secret []byte) {
	for i := range secret {
		secret[i] = 0
	}
}
