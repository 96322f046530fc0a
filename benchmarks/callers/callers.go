// As callers.c, through highctidh's interface. ../packages.py sets the size in this one import, and changes it to ours.
package main

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"time"

	ctidh "codeberg.org/vula/highctidh/src/ctidh512"
)

func main() {
	callers, _ := strconv.Atoi(os.Args[2])
	duration, _ := time.ParseDuration(os.Args[3] + "s")
	key, peer := ctidh.GenerateKeyPair()
	call := func() { ctidh.DeriveSecret(key, peer) }
	if os.Args[4] == "refused" {
		_ = peer.FromBytes(bytes.Repeat([]byte{255}, ctidh.PublicKeySize))
		call = func() {
			defer func() {
				if recover() != ctidh.ErrCTIDH {
					panic("the key was not refused")
				}
			}()
			ctidh.DeriveSecret(key, peer)
		}
	}

	start, counts, total := time.Now(), make(chan int), 0
	for i := 0; i < callers; i++ {
		go func() {
			calls := 0
			for ; time.Since(start) < duration; calls++ {
				call()
			}
			counts <- calls
		}()
	}
	for i := 0; i < callers; i++ {
		total += <-counts
	}
	fmt.Println(float64(total) / time.Since(start).Seconds())
}
