package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"scrim/audit/bundle"
	"scrim/audit/witness"
)

// witnessRequestTime is how long a witness gives one request to arrive and its answer to leave.
const witnessRequestTime = 10 * time.Second

func witnessCommand(a *app) *cobra.Command {
	cmd := family("witness", "Cosign a log's checkpoints, on a machine that its operator cannot reach", witnessKeyCommand(a), witnessServeCommand(a))
	cmd.GroupID = groupAudit
	return cmd
}

func witnessDirFlag(cmd *cobra.Command) *string {
	dir := cmd.Flags().String("dir", "", "the witness's `folder`, with its key and what it has cosigned (required)")
	cobra.CheckErr(cmd.MarkFlagRequired("dir"))
	return dir
}

func witnessKeyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "key --dir FOLDER", Short: "Print a witness's public key, and make the key if there is none", Args: cobra.NoArgs,
		Long:    "Prints the key for the operator's audit.witnesses, and for your own scrim audit verify --witness.",
		Example: "  scrim witness key --dir witness --name audit.example.com > witness.pub",
	}
	dir := witnessDirFlag(cmd)
	name := cmd.Flags().String("name", "", "the `name` that a new key signs with; a random one by default")
	cmd.RunE = func(*cobra.Command, []string) error {
		folder, err := witness.OpenFolder(*dir, *name)
		if err != nil {
			return err
		}
		return a.printEither(map[string]any{"name": folder.Name(), "keys": []string{folder.String()}}, folder.String()+"\n")
	}
	return cmd
}

func witnessServeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve --dir FOLDER --log-key FILE", Short: "Cosign each checkpoint of one log that extends the one before", Args: cobra.NoArgs,
		Long:    "Serves c2sp.org/tlog-witness over HTTP. It needs no configuration, and sees only the log's size and hashes.",
		Example: "  scrim witness serve --dir witness --log-key scrim.pub --listen :7380",
	}
	dir := witnessDirFlag(cmd)
	listen := cmd.Flags().String("listen", "127.0.0.1:7380", "listen at this `address`")
	logKey := cmd.Flags().String("log-key", "", "the `file` with the log's public key, from scrim audit key (required)")
	cobra.CheckErr(cmd.MarkFlagRequired("log-key"))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		keys, err := bundle.ReadKeys(*logKey)
		if err != nil {
			return fmt.Errorf("--log-key: %w", err)
		}
		folder, err := witness.OpenFolder(*dir, "")
		if err != nil {
			return err
		}
		server, err := witness.NewServer(folder, keys, a.log)
		if err != nil {
			return err
		}
		defer server.Close()
		listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", *listen)
		if err != nil {
			return err
		}
		a.log.Info().Str("url", "http://"+listener.Addr().String()).Stringer("key", folder).Str("log", keys.Origin()).
			Int64("cosigned", server.Size()).Msg("serving")
		return serveWitness(cmd.Context(), listener, server)
	}
	return cmd
}

// serveWitness needs no orderly end: a checkpoint is on disk before it is answered, and a log that gets no answer asks again.
func serveWitness(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadTimeout: witnessRequestTime, WriteTimeout: witnessRequestTime, IdleTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
