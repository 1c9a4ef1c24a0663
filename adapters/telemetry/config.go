// Package telemetry reports what a process does as Prometheus metrics and
// OpenTelemetry traces. Both are made from audit events, so they hold no more
// than those do, and every label is a name from the configuration or a fixed word.
package telemetry

import (
	"errors"
	"net"
	"net/url"
)

// Config is the telemetry section of the configuration file. The zero value reports nothing.
type Config struct {
	Metrics string `yaml:"metrics" doc:"An address, such as 127.0.0.1:9464, at which /metrics is served with no token. Keep agents away from it."`
	Traces  Traces `yaml:"traces" doc:"Where to send OpenTelemetry traces."`
}

// Traces names an OTLP collector.
type Traces struct {
	URL     string            `yaml:"url" doc:"The collector's OTLP/HTTP endpoint, such as http://127.0.0.1:4318."`
	Headers map[string]string `yaml:"headers" doc:"Headers for its requests, such as Authorization."`
	OneIn   uint32            `yaml:"one-in" doc:"Trace one call in this many. Default: every call."`
}

// Validate reports a setting that cannot work.
func (c Config) Validate() error {
	if _, _, err := net.SplitHostPort(c.Metrics); c.Metrics != "" && err != nil {
		return errors.New("metrics: must be a host and a port, such as 127.0.0.1:9464")
	}
	if t := c.Traces; t.URL != "" || t.Headers != nil || t.OneIn != 0 {
		if u, err := url.Parse(t.URL); err != nil || u.Host == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https" {
			return errors.New("traces: needs a url such as http://127.0.0.1:4318; put any credentials in headers")
		}
	}
	return nil
}
