package budget

import "sync/atomic"

// Account is what one request has reserved. A reservation that is refused still counts until the account is closed.
type Account struct {
	budget        *Budget
	held, pending atomic.Int64
	owners        atomic.Int32

	// Only the goroutine that reads and decodes the request touches these.
	hasTurn   bool
	bodyBytes int64
}

// Open returns an empty account with one owner, who must Close it.
func (b *Budget) Open() *Account {
	a := &Account{budget: b}
	a.owners.Store(1)
	return a
}

// AddOwner keeps the account open for one more Close. A request's handler and its job can each outlive the other.
func (a *Account) AddOwner() { a.owners.Add(1) }

// Close gives back all that Reserve took, once every owner has called it.
func (a *Account) Close() {
	if a.owners.Add(-1) == 0 {
		a.budget.held.clear(&a.held)
	}
}

// Reserve counts bytes until they are released or the account is closed.
func (a *Account) Reserve(bytes int64) error {
	err := a.budget.held.add(&a.held, bytes)
	if bytes > 0 && a.held.Load() > max(a.budget.held.limit, leastAlone) {
		return ErrNeverFits
	}
	return err
}

// Release gives back bytes that were reserved.
func (a *Account) Release(bytes int64) {
	_ = a.Reserve(-bytes) // less always fits
}

// ReserveBody sets the room that the request's body takes, until EndDecoding.
func (a *Account) ReserveBody(size int64) error {
	if size > SmallBody {
		if err := a.budget.pending.add(&a.pending, size-a.pending.Load()); err != nil {
			return err
		}
	}
	more := size - a.bodyBytes
	a.bodyBytes = size
	return a.Reserve(more)
}

// TakeTurn waits until a core is free for long work, and keeps it until EndDecoding.
func (a *Account) TakeTurn() {
	if !a.hasTurn {
		a.budget.turns <- struct{}{}
		a.hasTurn = true
	}
}

// EndDecoding gives back the turn and the body's room. It may be called more than once.
func (a *Account) EndDecoding() {
	if a.hasTurn {
		<-a.budget.turns
		a.hasTurn = false
	}
	a.budget.pending.clear(&a.pending)
	a.Release(a.bodyBytes)
	a.bodyBytes = 0
}
