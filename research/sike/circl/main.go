// Times CIRCL's SIKE, which is as broken as any other.
//
// Usage: sike_circl SIZE SECONDS. It prints each operation's median in nanoseconds, as JSON.
package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"log"
	"os"
	"sort"
	"time"

	"github.com/cloudflare/circl/dh/sidh"
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: sike_circl SIZE SECONDS")
	}
	id, known := map[string]uint8{"p434": sidh.Fp434, "p503": sidh.Fp503, "p751": sidh.Fp751}[os.Args[1]]
	if !known {
		log.Fatal("CIRCL has no ", os.Args[1])
	}
	duration, err := time.ParseDuration(os.Args[2] + "s")
	must(err)

	var kem sidh.KEM
	kem.Allocate(id, rand.Reader)
	private, public := sidh.NewPrivateKey(id, sidh.KeyVariantSike), sidh.NewPublicKey(id, sidh.KeyVariantSike)
	ciphertext := make([]byte, kem.CiphertextSize())
	sent, received := make([]byte, kem.SharedSecretSize()), make([]byte, kem.SharedSecretSize())
	times := map[string][]time.Duration{}
	timed := func(operation string, run func()) {
		kem.Reset()
		start := time.Now()
		run()
		times[operation] = append(times[operation], time.Since(start))
	}
	for end := time.Now().Add(duration); len(times) == 0 || time.Now().Before(end); {
		timed("generate", func() {
			must(private.Generate(rand.Reader))
			private.GeneratePublicKey(public)
		})
		timed("encapsulate", func() { must(kem.Encapsulate(ciphertext, sent, public)) })
		timed("decapsulate", func() { must(kem.Decapsulate(received, private, public, ciphertext)) })
		if !bytes.Equal(sent, received) {
			log.Fatal("decapsulation gave another secret than encapsulation")
		}
	}

	medians := map[string]time.Duration{}
	for operation, all := range times {
		sort.Slice(all, func(i, j int) bool { return all[i] < all[j] })
		medians[operation] = all[len(all)/2]
	}
	must(json.NewEncoder(os.Stdout).Encode(medians))
}
