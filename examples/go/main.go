// Agrees on a secret with the KEM. With an address, that daemon does the work, and cgo is not needed.
//
//	go run . [unix:PATH]
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"csidhd"
)

func open(suite string) (*csidhd.Exchanger, error) {
	if len(os.Args) > 1 {
		return csidhd.Dial(suite, os.Args[1])
	}
	return csidhd.Open(suite)
}

func exchange(ctx context.Context) error {
	exchanger, err := open("ctidh-512")
	if err != nil {
		return err
	}
	defer exchanger.Close()

	// The recipient publishes a public key.
	privateKey, publicKey, err := exchanger.GenerateKeyPair(ctx)
	if err != nil {
		return err
	}
	defer privateKey.Wipe()

	// The sender makes a secret, and a ciphertext to send.
	ciphertext, sent, err := exchanger.Encapsulate(ctx, publicKey)
	if err != nil {
		return err
	}

	// The recipient finds the same secret.
	received, err := exchanger.Decapsulate(ctx, privateKey, publicKey, ciphertext)
	if err != nil {
		return err
	}

	fmt.Printf("sender:    %x\nrecipient: %x\n", sent, received)
	return nil
}

func main() {
	if err := exchange(context.Background()); err != nil {
		log.Fatal(err)
	}
}
