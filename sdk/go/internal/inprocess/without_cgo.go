//go:build !cgo || csidhd_nocgo

package inprocess

import (
	"csidhd/internal/call"
	"csidhd/internal/keyspace"
)

// Open fails, since only libcsidh can compute.
func Open(*keyspace.Suite, string) (call.Performer, error) {
	return nil, call.Fail("UNSUPPORTED",
		"this program was built without cgo, so it needs a daemon: use Dial, or for the packages under highctidh and hpqc set CSIDH_SOCKET")
}
