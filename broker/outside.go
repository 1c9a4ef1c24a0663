package broker

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const reconnectWait = 250 * time.Millisecond

func (b *Broker) openOutside(ctx context.Context) (err error) {
	if err := os.MkdirAll(b.StateDir(), 0o700); err != nil {
		return fmt.Errorf("make the state folder: %w", err)
	}
	config := b.options.Config
	b.conn, err = nats.Connect(config.URL, append(b.link.options(), config.clientOptions()...)...)
	if _, ok := errors.AsType[*url.Error](err); ok { // it quotes the URL, with any password
		return errors.New("broker.url is not a URL such as nats://host:4222")
	}
	if err != nil {
		return fmt.Errorf("%w: check broker.url, the credentials and broker.tls: %w", ErrDown, err)
	}
	if b.js, err = jetstream.New(b.conn); err != nil {
		return err
	}
	if enabled, _ := b.conn.ConnectedServerJetStream(); !enabled {
		return errors.New("the server at broker.url has no JetStream: add a jetstream block to its configuration")
	}
	switch clustered := b.conn.ConnectedClusterName() != ""; {
	case !clustered && config.Replicas > 1:
		return errors.New("the server at broker.url is not in a cluster: set broker.replicas to 1")
	case clustered && config.Replicas == 0:
		return fmt.Errorf("%w: the broker is a cluster, and one of its servers would hold the only copy of the log: set broker.replicas to 3", ErrUnsafe)
	}
	if b.Replicas() == 1 {
		b.js = keeping{b.js, b}
		b.startAnchors()
	}
	if b.durability, err = b.checkDurability(ctx); err != nil {
		return err
	}
	return b.openKeyring(func() (bool, error) {
		err := b.Retry(ctx, func(ctx context.Context) error {
			_, err := b.js.Stream(ctx, markerStream)
			return err
		})
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			return false, nil
		}
		return err == nil, err
	})
}

func (c Config) clientOptions() []nats.Option {
	options := []nats.Option{
		nats.ReconnectWait(reconnectWait),
		nats.ReconnectJitter(reconnectWait, reconnectWait),
		nats.IgnoreAuthErrorAbort(), // or a server's bad reload would close the connection for good
		nats.UserInfo(c.User, c.Password),
		nats.Token(c.Token),
	}
	if c.Credentials != "" {
		options = append(options, nats.UserCredentials(c.Credentials))
	}
	if c.TLS.CA != "" {
		options = append(options, nats.RootCAs(c.TLS.CA))
	}
	if c.TLS.Cert != "" {
		options = append(options, nats.ClientCert(c.TLS.Cert, c.TLS.Key))
	}
	return options
}
