package oversight

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// A call can be delivered to a stage more than once, and must pay once. So each payment
// leaves a receipt: in the tally if it was a write, which outlives the process, and in
// any case in the memory of the process, which a repeated delivery asks.
const (
	receiptSubject = recallPrefix + "receipts"
	// receiptWait is how long a repeated delivery waits to hear that it has paid. Processes
	// that have no receipt do not answer.
	receiptWait = 300 * time.Millisecond
	// A process keeps at least keptReceipts, and a tally storedReceipts.
	keptReceipts   = 1 << 15
	storedReceipts = 32
)

// A bill names one thing that one call pays for. The zero bill leaves no receipt.
type bill struct {
	Call string `json:"call"`
	Item string `json:"item"`
}

// A receipt says how much of a bill has been paid in all.
type receipt struct {
	bill `json:",embed"`
	Paid int64 `json:"paid"`
}

// receipts are those of this process's latest payments.
type receipts struct {
	mu           sync.Mutex
	newer, older map[bill]int64
}

func (r *receipts) add(b bill, paid int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.newer == nil || len(r.newer) == keptReceipts {
		r.newer, r.older = map[bill]int64{}, r.newer
	}
	r.newer[b] = paid
}

func (r *receipts) paid(b bill) int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return max(r.newer[b], r.older[b])
}

// pay takes from a limit what a call has not yet paid of an amount: all of that, or none.
func (m *meter) pay(ctx context.Context, call Call, item string, n name, limit, amount int64) (bool, error) {
	b := bill{call.ID, item}
	due := amount
	if call.Again {
		paid, err := m.paid(ctx, n, b)
		if due -= paid; err != nil || due <= 0 {
			return err == nil, err
		}
	}
	granted, err := m.take(ctx, n, claim{limit: limit, need: due, spend: due, at: m.now(), receipt: receipt{b, amount}})
	if granted {
		m.receipts.add(b, amount)
	}
	return granted, err
}

// paid returns what earlier deliveries paid of a bill, as far as anyone can still say.
func (m *meter) paid(ctx context.Context, n name, b bill) (int64, error) {
	if paid := m.receipts.paid(b); paid > 0 {
		return paid, nil
	}
	t, _, err := m.read(ctx, n)
	if err != nil {
		return 0, err
	}
	for _, r := range slices.Backward(t.Receipts) {
		if r.bill == b {
			return r.Paid, nil
		}
	}
	ctx, cancel := context.WithTimeout(ctx, receiptWait)
	defer cancel()
	question := &nats.Msg{Subject: receiptSubject, Header: nats.Header{"Call": {b.Call}, "Item": {b.Item}}}
	var paid int64
	if answer, err := m.broker.Conn().RequestMsgWithContext(ctx, question); err == nil {
		paid, _ = strconv.ParseInt(string(answer.Data), 10, 64) // anything else is no receipt
	}
	return paid, nil
}

// showReceipt answers another process's question, if it can.
func (m *meter) showReceipt(question *nats.Msg) {
	if paid := m.receipts.paid(bill{question.Header.Get("Call"), question.Header.Get("Item")}); paid > 0 {
		_ = question.Respond(strconv.AppendInt(nil, paid, 10)) // or the call pays again
	}
}
