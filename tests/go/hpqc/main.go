// As ../transcript, for hpqc's nike.Scheme. It begins with a key pair in hpqc's PEM.
package main

import (
	"fmt"
	"io"

	"tests/script"

	ctidh "github.com/katzenpost/hpqc/nike/ctidh/ctidh512"
	"github.com/katzenpost/hpqc/nike/pem"
)

func main() {
	random, scheme := script.FromArguments(), ctidh.Scheme()
	peer, first, err := scheme.GenerateKeyPairFromEntropy(random)
	fmt.Print(pem.ToPrivatePEMString(first, scheme), pem.ToPublicPEMString(peer, scheme))
	_, _ = peer.(*ctidh.PublicKey), first.(*ctidh.PrivateKey)
	fmt.Println(err, scheme.Name(), scheme.PublicKeySize(), scheme.PrivateKeySize(), scheme == ctidh.Scheme())

	actions := script.Calls{
		"public": func() any { return scheme.DerivePublicKey(scheme.GeneratePrivateKey(random)).Bytes() },
		"secret": func() any { return scheme.DeriveSecret(scheme.GeneratePrivateKey(random), peer) },
		"blind": func() any {
			blinded := scheme.Blind(peer, scheme.GeneratePrivateKey(random))
			return []any{blinded.Bytes(), peer.Blind(first), peer.Bytes()}
		},
	}
	quick := script.Calls{
		"empty stream": func() any { return scheme.GeneratePrivateKey(io.LimitReader(random, 0)) },
		"load public": func() any {
			key, err := scheme.UnmarshalBinaryPublicKey(random.Mangled(peer.Bytes()))
			return []any{key == nil || key.Bytes() == nil, err}
		},
		"load private": func() any {
			key, err := scheme.UnmarshalBinaryPrivateKey(random.Resized(first.Bytes()))
			return []any{key == nil || key.Bytes() == nil, err}
		},
		"text": func() any {
			return script.ThroughText(random, scheme.GeneratePrivateKey(random), scheme.NewEmptyPrivateKey())
		},
		"pem": func() any {
			key, err := pem.FromPublicPEMString(pem.ToPublicPEMString(peer, scheme), scheme)
			return []any{key.Bytes(), err}
		},
		"bad action": func() any {
			bad := scheme.NewEmptyPublicKey()
			_ = bad.FromBytes(random.Flipped(peer.Bytes()))
			return script.OneOf(random,
				func() any { return scheme.DeriveSecret(first, bad) },
				func() any { return scheme.Blind(bad, first) },
				func() any { return bad.Blind(first) },
			)()
		},
	}
	random.Play(actions, quick, scheme.PublicKeySize())

	fresh, _, err := scheme.GenerateKeyPair()
	fmt.Println(len(fresh.Bytes()), err)
}
