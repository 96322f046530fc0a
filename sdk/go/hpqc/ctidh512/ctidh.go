// Package ctidh512 has the interface of the packages under github.com/katzenpost/hpqc/nike/ctidh, for the suite
// ctidh-512. It computes as csidhd/highctidh/ctidh512 does, and gives that package's errors.
package ctidh512

import (
	"csidhd/highctidh/ctidh512"
	"csidhd/hpqc/internal/scheme"

	"github.com/katzenpost/hpqc/nike"
)

// PublicKey is a nike.PublicKey.
type PublicKey = scheme.PublicKey[ctidh512.Size]

// PrivateKey is a nike.PrivateKey.
type PrivateKey = scheme.PrivateKey[ctidh512.Size]

var instance = new(scheme.Scheme[ctidh512.Size])

// Scheme gives the scheme named ctidh512.
func Scheme() nike.Scheme { return instance }
