package witness

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"github.com/rs/zerolog"
	"github.com/transparency-dev/formats/log"
	"golang.org/x/mod/sumdb/note"

	"scrim/audit/tree"
	"scrim/broker/files"
)

// A Server is a witness of one log.
type Server struct {
	http.Handler
	folder *Folder
	keys   *tree.Keys
	logger zerolog.Logger
	lock   *flock.Flock

	mu   sync.Mutex // held from the check of a request until its checkpoint is on disk
	last tree.Checkpoint
}

// NewServer returns the witness of the log with these keys. Only one can run on a folder for each log.
func NewServer(folder *Folder, keys *tree.Keys, logger zerolog.Logger) (*Server, error) {
	path := folder.checkpointFile(keys.Origin())
	s := &Server{folder: folder, keys: keys, logger: logger, lock: flock.New(path + ".lock")}
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("another process is the witness of %s in %s", keys.Origin(), folder.dir)
	}
	if err := s.load(path); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	routes := http.NewServeMux()
	routes.HandleFunc("POST "+submitPath, s.submit)
	routes.HandleFunc(fmt.Sprintf("GET /%x/checkpoint", sha256.Sum256([]byte(keys.Origin()))), s.show)
	s.Handler = routes
	return s, nil
}

// load checks the stored checkpoint by the witness's own cosignature, since the log's keys may have been replaced.
func (s *Server) load(path string) error {
	signed, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	c, _, _, err := log.ParseCheckpoint(signed, s.keys.Origin(), s.folder.verifier)
	if err != nil {
		return fmt.Errorf("%s is damaged, and a witness that forgets it would cosign any history; restore it", path)
	}
	s.last = tree.Checkpoint{Size: int64(c.Size), Root: tree.Hash(c.Hash), Note: string(signed)}
	return nil
}

// Size returns the number of events that the witness has cosigned.
func (s *Server) Size() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last.Size
}

// Close lets another server use the folder.
func (s *Server) Close() error { return s.lock.Close() }

func (s *Server) show(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	signed := s.last.Note
	s.mu.Unlock()
	if signed == "" {
		http.NotFound(w, r)
		return
	}
	reply(w, http.StatusOK, signed)
}

func (s *Server) submit(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	asked, ok := parseRequest(string(body))
	if err != nil || !ok {
		reply(w, http.StatusBadRequest, "this is not a request as c2sp.org/tlog-witness describes it\n")
		return
	}
	c, err := s.keys.Open(asked.note)
	switch {
	case !strings.HasPrefix(asked.note, s.keys.Origin()+"\n"):
		reply(w, http.StatusNotFound, "this witness does not know that log\n")
	case errors.Is(err, tree.ErrUnknownKey) || errors.Is(err, tree.ErrBadSignature):
		reply(w, http.StatusForbidden, "no key that this witness has for the log signed that checkpoint\n")
	case err != nil || asked.old > c.Size:
		reply(w, http.StatusBadRequest, "the checkpoint is malformed, or smaller than the old size\n")
	default:
		status, answer := s.cosign(asked, c)
		reply(w, status, answer)
	}
}

func reply(w http.ResponseWriter, status int, body string) {
	if w.Header().Set("Content-Type", "text/plain; charset=utf-8"); status == http.StatusConflict {
		w.Header().Set("Content-Type", sizeType)
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // a log that has gone asks again
}

// cosign answers a request whose checkpoint the log has signed.
func (s *Server) cosign(asked request, c tree.Checkpoint) (status int, answer string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	logger := s.logger.With().Int64("events", c.Size).Stringer("root", c.Root).Int64("cosignedBefore", s.last.Size).Logger()
	if asked.old != s.last.Size {
		if c.Size < s.last.Size {
			logger.Warn().Msg("refused a checkpoint that is smaller than the last; if this goes on, the log was rolled back")
		}
		return http.StatusConflict, fmt.Sprintln(s.last.Size)
	}
	if !extends(c, s.last, asked.proof) {
		logger.Error().Str("checkpoint", c.Note).Msg("refused a checkpoint that does not extend the last; the log may have been rewritten")
		return http.StatusUnprocessableEntity, "the checkpoint does not extend the last one that this witness cosigned\n"
	}
	text, _, _ := strings.Cut(c.Note, "\n\n")
	signed, err := note.Sign(&note.Note{Text: text + "\n"}, s.folder.signer)
	_, line, _ := strings.Cut(string(signed), "\n\n")
	if err == nil {
		c.Note, err = s.keys.OwnSignatures(c.Note)
	}
	if c.Note += line; err == nil {
		// The commit point. After a crash from here on, the log learns the new size by asking again.
		err = files.Replace(s.folder.checkpointFile(s.keys.Origin()), []byte(c.Note))
	}
	if err != nil {
		logger.Error().Err(err).Msg("the checkpoint could not be stored")
		return http.StatusInternalServerError, "the checkpoint could not be stored\n"
	}
	s.last = c
	logger.Info().Msg("cosigned")
	return http.StatusOK, line
}

func extends(c, last tree.Checkpoint, proof []tree.Hash) bool {
	switch {
	case c.Size == 0:
		return len(proof) == 0 && c.Root == new(tree.Frontier).Root()
	case last.Size == 0:
		return len(proof) == 0
	}
	return tree.CheckConsistency(proof, last, c) == nil
}
