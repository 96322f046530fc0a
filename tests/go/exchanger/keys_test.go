package exchanger

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"csidhd"
	"csidhd/highctidh/ctidh4096"
	"csidhd/highctidh/ctidh511"
)

// TEST_KEYS has, for each suite, the oracle's keys for some streams, and its verdicts on keys near each bound.
func TestKeysAreTheOracles(t *testing.T) {
	if os.Getenv("TEST_KEYS") == "" {
		t.Skip("TEST_KEYS names no file")
	}
	for name, cases := range readJSON[map[string][]vector](os.Getenv("TEST_KEYS")) {
		for _, each := range append(cases, vectorsOf(name).RefusedPrivate...) {
			parsed, err := csidhd.ParsePrivateKey(name, each.PrivateKey)
			if each.Reason != "" {
				wantReason(t, err, each.Reason)
				continue
			}
			wantBytes(t, must(parsed, err).Bytes(), each.PrivateKey)
			if stream := bytes.NewReader(each.Stream); each.Stream != nil {
				if !must(csidhd.GeneratePrivateKey(name, iotest.HalfReader(stream))).Equal(parsed) || stream.Len() > 0 {
					t.Errorf("%s drew another key, or left %d bytes", name, stream.Len())
				}
			}
		}
	}
}

type zeros struct{}

func (zeros) Read(into []byte) (int, error) { return copy(into, make([]byte, len(into))), nil }

func TestABadStreamIsAnError(t *testing.T) {
	wantReason(t, errorOf(csidhd.GeneratePrivateKey(suite, zeros{})), "RANDOMNESS_FAILED")
	wantReason(t, errorOf(csidhd.GeneratePrivateKey("csidh-512", zeros{})), "RANDOMNESS_FAILED")
	wantKind(t, errorOf(csidhd.GeneratePrivateKey(suite, io.LimitReader(zeros{}, 9))), io.ErrUnexpectedEOF)
}

func TestAKeyIsNotPrinted(t *testing.T) {
	for _, verb := range []string{"%v", "%+v", "%#v", "%x", "%d", "%s"} {
		text := fmt.Sprintf(verb+verb+verb, key, *key, struct{ own csidhd.PrivateKey }{*key})
		shown := strings.Trim(strings.TrimPrefix(fmt.Sprintf(verb, key.Bytes()[:8]), "[]byte"), "[]{}")
		if strings.Contains(text, shown) {
			t.Errorf("%s shows the key", verb)
		}
	}
}

func panicOf(call func()) (err error) {
	defer func() { err, _ = recover().(error) }()
	call()
	return nil
}

func TestWhereTheReplacementIsStricter(t *testing.T) {
	open(t)
	own := ctidh511.NewEmptyPrivateKey()
	wantKind(t, panicOf(func() { own.Public() }), ctidh511.ErrCTIDH)
	wantReason(t, own.FromBytes(make([]byte, 74)), "ZERO_KEY")
	if err := own.FromBytes(bytes.Repeat([]byte{9}, 74)); !strings.Contains(fmt.Sprint(err), "several sizes") {
		t.Errorf("found %v", err)
	}
	wantKind(t, own.FromBytes(known.PrivateKey), nil)
	base := ctidh511.NewEmptyPublicKey()
	wantKind(t, base.FromBytes(make([]byte, 64)), ctidh511.ErrPublicKeyValidation)
	wantKind(t, panicOf(func() { own.DeriveSecret(base) }), ctidh511.ErrCTIDH)
}

func TestTheFurtherSize(t *testing.T) {
	open(t)
	large, own := vectorsOf("ctidh-4096").Exchanges[0], ctidh4096.NewEmptyPrivateKey()
	wantKind(t, own.FromBytes(large.PrivateKey), nil)
	wantBytes(t, own.DeriveSecret(ctidh4096.NewPublicKey(large.Peer)), large.Curve)
}
