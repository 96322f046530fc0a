// A daemon that misbehaves.
package exchanger

import (
	"context"
	"encoding/binary"
	"io"
	"math/rand"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"csidhd"
)

// fakeDaemon gives each request's id to reply, and writes the bytes that it gets back. With nil it hangs up.
func fakeDaemon(t *testing.T, reply func(id byte) []byte) (e *csidhd.Exchanger, connections *atomic.Int32) {
	folder := must(os.MkdirTemp("", "csidhd-"))
	listener := must(net.Listen("unix", folder+"/socket"))
	e, connections = must(csidhd.Dial(suite, "unix:"+folder+"/socket")), new(atomic.Int32)
	t.Cleanup(func() { e.Close(); listener.Close(); os.RemoveAll(folder) })
	serve := func(caller net.Conn) {
		defer caller.Close()
		for size := uint32(0); binary.Read(caller, binary.BigEndian, &size) == nil; {
			request := make([]byte, size)
			must(io.ReadFull(caller, request))
			answer := reply(request[1])
			if answer == nil {
				return
			}
			caller.Write(answer)
		}
	}
	go func() {
		for caller, err := listener.Accept(); err == nil; caller, err = listener.Accept() {
			connections.Add(1)
			go serve(caller)
		}
	}()
	return e, connections
}

func frame(body ...byte) []byte { return append([]byte{0, 0, 0, byte(len(body))}, body...) }

func field(number byte, value []byte) []byte {
	return append([]byte{number<<3 | 2, byte(len(value))}, value...)
}

func answer(id byte, curve []byte) []byte {
	return frame(append([]byte{8, id}, field(3, field(1, curve))...)...)
}

func refuse(id, code byte, reason string) []byte {
	return frame(append([]byte{8, id}, field(2, append([]byte{8, code}, field(2, []byte(reason))...))...)...)
}

func derive(ctx context.Context, e *csidhd.Exchanger) error {
	return errorOf(e.Derive(ctx, key, known.Peer))
}

func TestEachWayInWhichADaemonFailsHasItsReason(t *testing.T) {
	for _, each := range []struct {
		reply  []byte
		reason string
	}{
		{refuse(1, 8, "QUEUE_FULL"), "OVERLOADED"},
		{refuse(0, 8, "TOO_MANY_CONNECTIONS"), "OVERLOADED"},
		{refuse(1, 14, "SHUTTING_DOWN"), "UNAVAILABLE"},
		{refuse(1, 4, "DEADLINE_PASSED"), "TIMED_OUT"},
		{refuse(1, 0, "\x1b[2J"), "INTERNAL"},
		{nil, "UNAVAILABLE"},
		{answer(1, known.Curve[1:]), "INTERNAL"},
		{answer(2, known.Curve), "INTERNAL"},
		{[]byte{255, 255, 255, 255}, "INTERNAL"},
	} {
		reply := each.reply
		e, _ := fakeDaemon(t, func(byte) []byte { return reply })
		err := derive(ctx, e)
		if wantReason(t, err, each.reason); strings.Contains(err.Error(), "\x1b") {
			t.Errorf("%q has a control character", err)
		}
	}
	wantKind(t, derive(ctx, must(csidhd.Dial(suite, "unix:/nonexistent/csidhd"))), csidhd.ErrUnavailable)
}

func TestADamagedReplyIsAnErrorOrHasTheRightLength(t *testing.T) {
	var seed atomic.Int64
	e, _ := fakeDaemon(t, func(id byte) []byte {
		random := rand.New(rand.NewSource(seed.Add(1)))
		body := [][]byte{answer(id, known.Curve), refuse(id, 8, "QUEUE_FULL")}[random.Intn(2)][4:]
		body[random.Intn(10)] = byte(random.Intn(256))
		return frame(body[:len(body)-random.Intn(2)*random.Intn(len(body))]...)
	})
	for i := 0; i < 1000; i++ {
		batch := []csidhd.Derivation{{Key: key, PeerPublicKey: known.Peer}}
		if err := e.DeriveBatch(ctx, batch); err == nil && len(batch[0].SharedCurve) != 64 {
			t.Fatalf("found %x", batch[0].SharedCurve)
		}
		if curve, err := e.Derive(ctx, key, known.Peer); err == nil && len(curve) != 64 {
			t.Fatalf("found %x", curve)
		}
	}
}

func TestAConnectionIsKeptUntilItsDaemonLeaves(t *testing.T) {
	for _, farewell := range [][]byte{nil, refuse(3, 14, "SHUTTING_DOWN")} {
		farewell := farewell
		e, connections := fakeDaemon(t, func(id byte) []byte {
			if id == 3 {
				return farewell
			}
			return answer(id, known.Curve)
		})
		for _, wanted := range []int32{1, 1, 2, 2} {
			if err := derive(ctx, e); err != nil || connections.Load() != wanted {
				t.Errorf("found %v on connection %d, not on %d", err, connections.Load(), wanted)
			}
		}
	}
}

func TestAContextEndsTheWaitForASilentDaemon(t *testing.T) {
	cancelled, cancel := context.WithCancel(ctx)
	e, _ := fakeDaemon(t, func(byte) []byte { cancel(); return []byte{} })
	wantKind(t, derive(cancelled, e), context.Canceled)
	late, cancelLate := context.WithTimeout(ctx, 20*time.Millisecond)
	defer cancelLate()
	wantKind(t, derive(late, e), context.DeadlineExceeded)
}
