package journal

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const witnessTimeout = 3 * time.Second

// witnessClient follows no redirect, which would take the configured headers elsewhere.
var witnessClient = &http.Client{
	Timeout:       witnessTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// A witness is the URL that keeps checkpoints out of the operator's reach.
type witness struct {
	*Journal
	sent string
}

// send posts the latest checkpoint if it is new. A failure holds up no call; the next turn tries again.
func (w *witness) send(ctx context.Context) {
	c := w.signed.Load()
	if w.config.CheckpointURL == "" || c == nil || c.Note == w.sent {
		return
	}
	if err := w.post(ctx, c.Note); err == nil {
		w.sent = c.Note
	} else if ctx.Err() == nil {
		w.logger.Warn().Err(err).Msg("the checkpoint did not reach checkpoint-url")
	}
}

func (w *witness) post(ctx context.Context, note string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.config.CheckpointURL, strings.NewReader(note))
	if err != nil {
		return errors.Unwrap(err)
	}
	request.Header.Set("Content-Type", "text/plain; charset=utf-8")
	for name, value := range w.config.CheckpointHeaders {
		request.Header.Set(name, value)
	}
	response, err := witnessClient.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // without the URL, which can hold a secret
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered with status %d", response.StatusCode)
	}
	return nil
}
