// Package daemon speaks the native protocol on a unix socket, in pure Go.
package daemon

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"strings"
	"syscall"
	"time"

	"csidhd/internal/call"
	"csidhd/internal/keyspace"
)

const (
	defaultAddress  = "unix:/run/csidhd/csidhd.sock"
	defaultTimeout  = 30 * time.Second
	maxMessageBytes = 1 << 20
	// Each call has a connection to itself. Hanging up then tells the daemon to drop its work.
	maxConnections     = 512
	maxIdleConnections = 64
	// Nothing can be polled for room in a unix socket's backlog.
	connectRetry = 10 * time.Millisecond
)

type connection struct {
	net.Conn
	lastID uint64
}

type client struct {
	suite       *keyspace.Suite
	path        string
	connections *call.Pool[connection]
}

// Dial does not connect yet.
func Dial(suite *keyspace.Suite, address string) (call.Performer, error) {
	if address == "" {
		address = defaultAddress
	}
	path := strings.TrimPrefix(address, "unix:")
	if path == address || path == "" {
		return nil, call.Fail("BAD_ARGUMENT", fmt.Sprintf("%q is not unix:PATH; on TCP, use a gRPC library", address))
	}
	return &client{suite, path, call.NewPool(maxConnections, maxIdleConnections, func(c *connection) { c.Close() })}, nil
}

func (c *client) Close() { c.connections.Close() }

func (c *client) Perform(ctx context.Context, kind call.Kind, request call.Request) (result call.Result) {
	if err := c.ask(ctx, kind, c.encode(kind, request), func(reply fields) error {
		result = c.decode(kind, reply)
		return nil
	}); err != nil {
		return call.Result{Err: err}
	}
	return result
}

func (c *client) DeriveBatch(ctx context.Context, requests []call.Request) (results []call.Result, err error) {
	var batch message
	for _, request := range requests {
		entry := c.encode(call.Derive, request)
		batch = batch.withBytes(1, entry)
		call.Wipe(entry)
	}
	err = c.ask(ctx, call.DeriveBatch, batch, func(reply fields) (err error) {
		results, err = c.decodeBatch(reply, len(requests))
		return err
	})
	return results, err
}

// ask wipes the request, and the reply once it has been read.
func (c *client) ask(callers context.Context, kind call.Kind, request message, read func(fields) error) error {
	defer call.Wipe(request)
	ctx := callers
	if _, has := ctx.Deadline(); !has {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, defaultTimeout)
		defer cancel()
	}
	err := c.askInTurn(ctx, kind, request, read)
	switch {
	case err == nil:
		return nil
	case callers.Err() != nil:
		return callers.Err()
	case ctx.Err() != nil:
		return call.Fail("TIMED_OUT", "unix:"+c.path+" did not answer in time")
	}
	return err
}

func (c *client) askInTurn(ctx context.Context, kind call.Kind, request message, read func(fields) error) error {
	link, err := c.connections.Take(ctx)
	if err != nil {
		return err
	}
	defer func() { c.connections.Return(link) }()
	for {
		isOld := link != nil
		if !isOld {
			if link, err = c.connect(ctx); err != nil {
				return err
			}
		}
		usable, err := link.exchange(ctx, kind, request, read)
		if !usable {
			link.Close()
			link = nil
		}
		if !isOld || !hasLeft(err) || ctx.Err() != nil {
			return err
		}
		// The daemon may already have a successor. The other idle connections lead to the old one too.
		c.connections.DiscardIdle()
	}
}

func hasLeft(err error) bool {
	var failure *call.Error
	return errors.As(err, &failure) && failure.Reason == "UNAVAILABLE"
}

func unavailable(err error) error {
	return call.Fail("UNAVAILABLE", "cannot reach the daemon: "+err.Error())
}

func (c *client) connect(ctx context.Context) (*connection, error) {
	for {
		socket, err := new(net.Dialer).DialContext(ctx, "unix", c.path)
		if err == nil {
			return &connection{Conn: socket}, nil
		}
		if !errors.Is(err, syscall.EAGAIN) {
			return nil, unavailable(err)
		}
		time.Sleep(connectRetry)
	}
}

// exchange makes one call, and also gives whether the connection can carry another.
func (c *connection) exchange(ctx context.Context, kind call.Kind, request message, read func(fields) error) (bool, error) {
	ended, interrupted := make(chan struct{}), make(chan bool, 1)
	go func() {
		select {
		case <-ctx.Done():
			c.Close()
			interrupted <- true
		case <-ended:
			interrupted <- false
		}
	}()
	inStep, err := false, c.send(ctx, kind, request)
	if sendErr := err; sendErr == nil || errors.Is(sendErr, syscall.EPIPE) {
		// A daemon that hung up may have said why, which tells more than a broken pipe does.
		inStep, err = c.receive(read)
	} else {
		err = unavailable(sendErr)
	}
	close(ended)
	return !<-interrupted && inStep && !hasLeft(err), err
}

func (c *connection) send(ctx context.Context, kind call.Kind, request message) error {
	deadline, _ := ctx.Deadline()
	// Rounded up, so that the context ends before the daemon gives up. Zero would be no timeout.
	milliseconds := math.Min(math.Max(float64(time.Until(deadline).Milliseconds()+1), 1), math.MaxUint32)
	c.lastID++
	frame := make(message, 4).withNumber(1, c.lastID).withNumber(2, uint64(milliseconds)).withNumber(3, uint64(kind))
	frame = frame.withBytes(4, request)
	defer call.Wipe(frame)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	_, err := c.Write(frame)
	return err
}

// receive also gives whether what came was the answer to the request.
func (c *connection) receive(read func(fields) error) (bool, error) {
	var prefix [4]byte
	if _, err := io.ReadFull(c, prefix[:]); err != nil {
		return false, unavailable(err)
	}
	size := binary.BigEndian.Uint32(prefix[:])
	if size > maxMessageBytes {
		return false, badReply("it is too long")
	}
	body := make(message, size)
	defer call.Wipe(body)
	if _, err := io.ReadFull(c, body); err != nil {
		return false, unavailable(err)
	}
	envelope, err := body.parse()
	if err != nil {
		return false, err
	}
	// The id 0 is for an error about the connection itself.
	id, refused := envelope.get(1).value, errorIn(envelope)
	if refused != nil && (id == c.lastID || id == 0) {
		return id != 0, refused
	}
	if id != c.lastID {
		return false, badReply("it is to no request of ours")
	}
	reply, err := message(envelope.get(3).bytes).parse()
	if err != nil {
		return true, err
	}
	return true, read(reply)
}
