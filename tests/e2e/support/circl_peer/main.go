// The other party of a key exchange, played by CIRCL.
//
// It takes our public key in hex, makes a key pair of its own, and prints its private key, its public key and the
// shared curve, each in hex on a line.
package main

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"log"
	"os"

	"github.com/cloudflare/circl/dh/csidh"
)

func main() {
	var peer, public csidh.PublicKey
	var private csidh.PrivateKey
	peerBytes, err := hex.DecodeString(os.Args[1])
	if err != nil || !peer.Import(peerBytes) {
		log.Fatal("the peer's key is malformed")
	}
	if err := csidh.GeneratePrivateKey(&private, rand.Reader); err != nil {
		log.Fatal(err)
	}
	csidh.GeneratePublicKey(&public, &private, rand.Reader)

	var shared [csidh.SharedSecretSize]byte
	if !csidh.DeriveSecret(&shared, &peer, &private, rand.Reader) {
		log.Fatal("the peer's key is not valid")
	}
	privateBytes := make([]byte, csidh.PrivateKeySize)
	publicBytes := make([]byte, csidh.PublicKeySize)
	if !private.Export(privateBytes) || !public.Export(publicBytes) {
		log.Fatal("the keys cannot be exported")
	}
	fmt.Printf("%x\n%x\n%x\n", privateBytes, publicBytes, shared)
}
