package ironic

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/origin"
	"github.com/terraformproviderironic/terraform-provider-ironic/internal/remote/wait"
)

const (
	longestMessage = 2000
	longestPage    = 200
	// A 500 is as often permanent as not.
	doubtfulTries = 5
)

// APIError is an HTTP answer other than the one that means success.
type APIError struct {
	Status  int
	Message string
	// FromIronic is false for the page of a proxy or of another service.
	FromIronic bool
}

func (e *APIError) Error() string {
	if e.FromIronic {
		return fmt.Sprintf("Ironic answered %d: %s", e.Status, e.Message)
	}
	return fmt.Sprintf("the server answered %d %s, and not in Ironic's words: %q", e.Status, http.StatusText(e.Status), e.Message)
}

// noAnswerError is a request whose fate is unknown.
type noAnswerError struct{ error }

func (e noAnswerError) Error() string { return "no usable answer from Ironic: " + e.error.Error() }
func (e noAnswerError) Unwrap() error { return e.error }

type fault struct {
	Faultstring string `json:"faultstring"`
	Description string `json:"description"`
	Message     string `json:"message"`
	Title       string `json:"title"`
}

func parseError(status int, body []byte) *APIError {
	var envelope struct {
		ErrorMessage json.RawMessage `json:"error_message"`
		Error        fault           `json:"error"`
	}
	_ = json.Unmarshal(body, &envelope) // what does not fit stays empty
	found := envelope.Error
	if inner := envelope.ErrorMessage; inner != nil {
		// It holds an object, that object as JSON text, or plain text.
		var text string
		if json.Unmarshal(inner, &text) == nil {
			inner = []byte(text)
		}
		if json.Unmarshal(inner, &found) != nil {
			found.Message = text
		}
	}
	if message := cmp.Or(found.Faultstring, found.Description, found.Message, found.Title); message != "" {
		message, _, _ = strings.Cut(message, "\nTraceback")
		return &APIError{Status: status, Message: shorten(message, longestMessage), FromIronic: true}
	}
	return &APIError{Status: status, Message: shorten(string(body), longestPage)}
}

// shorten cuts between words, so that no half of a secret escapes redaction.
func shorten(text string, limit int) string {
	text = strings.TrimSpace(strings.ToValidUTF8(text, "?"))
	if len(text) <= limit {
		return text
	}
	return text[:max(0, strings.LastIndexAny(text[:limit], " \n"))] + " [cut]"
}

// says reports whether err is Ironic's answer with this status and one of these phrases.
func says(err error, status int, phrases ...string) bool {
	api, ok := errors.AsType[*APIError](err)
	if !ok || !api.FromIronic || api.Status != status {
		return false
	}
	for _, phrase := range phrases {
		if strings.Contains(strings.ToLower(api.Message), strings.ToLower(phrase)) {
			return true
		}
	}
	return false
}

// ErrNotFound is wrapped only by Ironic's own word that this very object is gone.
var ErrNotFound = errors.New("not found")

func (c *Client) markNotFound(ctx context.Context, err error, kind Kind, ident string) error {
	if err == nil {
		origin.Found(ctx, c.service.Endpoint, ident)
	}
	if !says(err, http.StatusNotFound, kind.Noun+" "+ident+" could not be found") {
		return err
	}
	isNode := func(id string) bool { return c.get(ctx, join(nodes.collection, id), nil, new(Node)) == nil }
	if doubt := origin.Doubt(ctx, c.service.Endpoint, ident, isNode); doubt != nil {
		return fmt.Errorf("%w (%w)", doubt, err)
	}
	return fmt.Errorf("%w: %w", ErrNotFound, err)
}

// IsDuplicate reports whether a name, UUID or MAC is taken.
func IsDuplicate(err error) bool { return says(err, http.StatusConflict, "already exists") }

// Rejected reports whether a request that ended in err surely had no effect.
func Rejected(err error) bool {
	api, ok := errors.AsType[*APIError](err)
	_, unsent := errors.AsType[unsentError](err)
	return unsent || ok && api.Status < http.StatusInternalServerError
}

// Unanswered reports whether Ironic may yet carry out a request that ended in err.
func Unanswered(err error) bool {
	api, answered := errors.AsType[*APIError](err)
	return err != nil && !Rejected(err) && (!answered || !api.FromIronic)
}

func isTransient(err error) bool {
	if _, ok := errors.AsType[noAnswerError](err); ok {
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return !untrusted && !errors.Is(err, http.ErrSchemeMismatch)
	}
	if api, ok := errors.AsType[*APIError](err); ok {
		switch api.Status {
		case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
			http.StatusTooManyRequests, http.StatusRequestTimeout:
			return true
		}
	}
	return says(err, http.StatusConflict, "is locked by host", "state transition is in progress", `in state "inspecting"`) || IsAtConcurrencyLimit(err)
}

func isServerError(err error) bool {
	api, ok := errors.AsType[*APIError](err)
	return ok && api.Status >= http.StatusInternalServerError
}

// Retry calls try for as long as it asks to wait, or fails in a way that time
// cures. A write that is not safe to repeat must read the node again in try.
func Retry(ctx context.Context, try func() error) error {
	doubtful := 0
	return wait.Until(ctx, func() error {
		err := try()
		switch {
		case isTransient(err):
			return wait.Again(err)
		case isServerError(err), says(err, http.StatusBadRequest, "can not be performed on node"):
			// The second is a node that moved between the read and the verb.
			if doubtful++; doubtful < doubtfulTries {
				return wait.Again(err)
			}
		}
		return err
	})
}

// IsFailedRequest reports whether err came from a request, and not from what a node shows.
func IsFailedRequest(err error) bool {
	_, answered := errors.AsType[*APIError](err)
	_, unanswered := errors.AsType[noAnswerError](err)
	return answered || unanswered
}
