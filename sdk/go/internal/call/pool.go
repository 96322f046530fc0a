package call

import (
	"context"
	"sync"
)

// Pool lends each call something of its own, such as a connection, and so bounds the calls that are under way.
type Pool[T any] struct {
	slots   chan struct{}
	maxIdle int
	discard func(*T)

	mutex  sync.Mutex
	idle   []*T
	closed bool
}

// NewPool lets maxCalls run at once. It discards what it does not keep.
func NewPool[T any](maxCalls, maxIdle int, discard func(*T)) *Pool[T] {
	return &Pool[T]{slots: make(chan struct{}, maxCalls), maxIdle: maxIdle, discard: discard}
}

// Take waits for a slot, which Return must free. It gives nil if nothing is idle.
func (p *Pool[T]) Take(ctx context.Context) (*T, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case p.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.closed {
		<-p.slots
		return nil, ErrClosed
	}
	if len(p.idle) == 0 {
		return nil, nil
	}
	item := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return item, nil
}

// Return frees a slot. The item may be nil.
func (p *Pool[T]) Return(item *T) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	<-p.slots
	switch {
	case item == nil:
	case p.closed || len(p.idle) == p.maxIdle:
		p.discard(item)
	default:
		p.idle = append(p.idle, item)
	}
}

// DiscardIdle leaves the pool usable.
func (p *Pool[T]) DiscardIdle() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, item := range p.idle {
		p.discard(item)
	}
	p.idle = nil
}

// Close refuses further calls.
func (p *Pool[T]) Close() {
	p.mutex.Lock()
	p.closed = true
	p.mutex.Unlock()
	p.DiscardIdle()
}
