//go:build cgo && !csidhd_nocgo

// Package inprocess computes with libcsidh.
package inprocess

/*
#cgo pkg-config: csidh
#include <csidh.h>
#include <stdlib.h>

// Go may pass C a pointer, but no structure that holds one. So these put the key together.
static csidh_status get_public_key(csidh_context* context, uint8_t* bytes, size_t key_size, uint8_t* out, size_t size) {
  const csidh_key key = {bytes, key_size, NULL};
  return csidh_get_public_key(context, &key, out, size);
}
static csidh_status derive(csidh_context* context, uint8_t* bytes, size_t key_size, uint8_t* peer, uint8_t* out,
                           size_t size) {
  const csidh_key key = {bytes, key_size, NULL};
  return csidh_derive(context, &key, peer, size, out, size);
}
static csidh_status decapsulate(csidh_context* context, uint8_t* bytes, size_t key_size, uint8_t* ours,
                                uint8_t* ciphertext, size_t size, uint8_t* out) {
  const csidh_key key = {bytes, key_size, NULL};
  return csidh_decapsulate(context, &key, ours, size, ciphertext, size, out);
}

#define BATCH 64
// The keys, the peers and the curves each lie end to end.
static csidh_status derive_batch(csidh_context* context, size_t count, uint8_t* keys, size_t key_size, uint8_t* peers,
                                 uint8_t* curves, size_t size, csidh_status* statuses) {
  csidh_derivation entries[BATCH];
  for (size_t i = 0; i < count; ++i) {
    entries[i] = (csidh_derivation){{keys + i * key_size, key_size, NULL}, peers + i * size, size, curves + i * size, size};
  }
  const csidh_status first = csidh_derive_batch(context, entries, count);
  for (size_t i = 0; i < count; ++i) statuses[i] = entries[i].status;
  return first;
}
*/
import "C"

import (
	"context"
	"runtime"
	"unsafe"

	"csidhd/internal/call"
	"csidhd/internal/keyspace"
)

// Each call into C takes a thread. Eight compute on each core while the next eight gather.
const callsPerCore = 16

// caller is a C context with the place for its errors, which one goroutine uses at a time.
type caller struct {
	context *C.csidh_context
	failure *C.csidh_error_text
}

func (c *caller) close() {
	C.csidh_close(c.context)
	C.free(unsafe.Pointer(c.failure))
}

func reasonOf(status C.csidh_status) string { return C.GoString(C.csidh_status_name(C.int(status))) }

func (c *caller) check(status C.csidh_status) error {
	if status == C.CSIDH_OK {
		return nil
	}
	return call.Fail(reasonOf(status), C.GoString(&c.failure.text[0]))
}

type library struct {
	suite   *keyspace.Suite
	backend string
	callers *call.Pool[caller]
}

// Open fails if this processor lacks the backend.
func Open(suite *keyspace.Suite, backend string) (call.Performer, error) {
	calls := callsPerCore * runtime.NumCPU()
	opened := &library{suite, backend, call.NewPool(calls, calls, (*caller).close)}
	first, err := opened.take(context.Background())
	if err != nil {
		return nil, err
	}
	opened.callers.Return(first)
	return opened, nil
}

func (l *library) Close() { l.callers.Close() }

func (l *library) take(ctx context.Context) (*caller, error) {
	own, err := l.callers.Take(ctx)
	if own != nil || err != nil {
		return own, err
	}
	own = &caller{failure: (*C.csidh_error_text)(C.malloc(C.sizeof_csidh_error_text))}
	options := C.csidh_options{
		size: C.sizeof_csidh_options, suite: C.CString(l.suite.Name), backend: C.CString(l.backend), error: own.failure,
	}
	defer C.free(unsafe.Pointer(options.suite))
	defer C.free(unsafe.Pointer(options.backend))
	if err := own.check(C.csidh_open_with(&own.context, &options)); err != nil {
		own.close()
		l.callers.Return(nil)
		return nil, err
	}
	return own, nil
}

func at(bytes []byte) *C.uint8_t { return (*C.uint8_t)(&bytes[0]) }

func (l *library) Perform(ctx context.Context, kind call.Kind, request call.Request) call.Result {
	own, err := l.take(ctx)
	if err != nil {
		return call.Result{Err: err}
	}
	defer l.callers.Return(own)

	keySize, size := C.size_t(l.suite.PrivateKeySize()), C.size_t(l.suite.PublicKeySize)
	var public, secret []byte
	var status C.csidh_status
	switch kind {
	case call.GenerateKeyPair:
		public, secret = make([]byte, size), make([]byte, keySize)
		status = C.csidh_generate_key_pair(own.context, at(secret), keySize, at(public), size)
	case call.GetPublicKey:
		public = make([]byte, size)
		status = C.get_public_key(own.context, at(request.PrivateKey), keySize, at(public), size)
	case call.Derive:
		secret = make([]byte, size)
		status = C.derive(own.context, at(request.PrivateKey), keySize, at(request.Peer), at(secret), size)
	case call.Validate:
		status = C.csidh_validate(own.context, at(request.Peer), size)
	case call.Encapsulate:
		public, secret = make([]byte, size), make([]byte, call.SecretSize)
		status = C.csidh_encapsulate(own.context, at(request.Peer), size, at(public), size, at(secret))
	case call.Decapsulate:
		secret = make([]byte, call.SecretSize)
		status = C.decapsulate(own.context, at(request.PrivateKey), keySize, at(request.PublicKey), at(request.Peer),
			size, at(secret))
	}
	if err := own.check(status); err != nil {
		return call.Result{Err: err}
	}
	return call.Result{PublicKey: public, Secret: secret}
}

func (l *library) DeriveBatch(ctx context.Context, requests []call.Request) ([]call.Result, error) {
	own, err := l.take(ctx)
	if err != nil {
		return nil, err
	}
	defer l.callers.Return(own)
	var results []call.Result
	for len(requests) > 0 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		count := len(requests)
		if count > C.BATCH {
			count = C.BATCH
		}
		results = append(results, l.deriveSome(own, requests[:count])...)
		requests = requests[count:]
	}
	return results, nil
}

func (l *library) deriveSome(own *caller, requests []call.Request) []call.Result {
	count, keySize, size := len(requests), l.suite.PrivateKeySize(), l.suite.PublicKeySize
	keys, peers, curves := make([]byte, count*keySize), make([]byte, count*size), make([]byte, count*size)
	defer call.Wipe(keys)
	for i, request := range requests {
		copy(keys[i*keySize:], request.PrivateKey)
		copy(peers[i*size:], request.Peer)
	}
	statuses := make([]C.csidh_status, count)
	// The library explains only the first failure.
	explained := own.check(C.derive_batch(own.context, C.size_t(count), at(keys), C.size_t(keySize), at(peers),
		at(curves), C.size_t(size), &statuses[0]))
	results := make([]call.Result, count)
	for i, status := range statuses {
		switch {
		case status == C.CSIDH_OK:
			results[i].Secret = curves[i*size : (i+1)*size : (i+1)*size]
		case explained != nil:
			results[i].Err, explained = explained, nil
		default:
			results[i].Err = call.Fail(reasonOf(status), "this entry of the batch failed")
		}
	}
	return results
}
