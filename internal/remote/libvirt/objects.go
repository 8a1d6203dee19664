package libvirt

import (
	"context"
	"errors"
	"slices"
	"sync"

	golibvirt "github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"
	"libvirt.org/go/libvirtxml"
)

// ErrNotFound matches libvirt's own word that an object does not exist, and nothing else.
var ErrNotFound = errors.New("not found")

type notFoundError struct{ error }

func (notFoundError) Is(target error) bool { return target == ErrNotFound }

func hasCode(err error, codes ...golibvirt.ErrorNumber) bool {
	answer, ok := errors.AsType[golibvirt.Error](err)
	return ok && slices.Contains(codes, golibvirt.ErrorNumber(answer.Code)) //nolint:gosec // codes are small
}

func isMissing(err error) bool {
	return hasCode(err, golibvirt.ErrNoDomain, golibvirt.ErrNoNetwork, golibvirt.ErrNoStoragePool, golibvirt.ErrNoStorageVol, golibvirt.ErrNoSecret)
}

// IgnoreNotFound is for a step whose goal is that the object be gone.
func IgnoreNotFound(err error) error {
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// tell is Do with ErrNotFound.
func (h *Host) tell(ctx context.Context, calls func(*golibvirt.Libvirt) error) error {
	err := h.Do(ctx, calls)
	if isMissing(err) {
		return notFoundError{err}
	}
	return err
}

// ask is tell with an answer. After an error calls may still be running, so its answer is not read.
func ask[T any](ctx context.Context, h *Host, calls func(*golibvirt.Libvirt) (T, error)) (none T, err error) {
	var answer T
	err = h.tell(ctx, func(l *golibvirt.Libvirt) (err error) {
		answer, err = calls(l)
		return err
	})
	if err != nil {
		return none, err
	}
	return answer, nil
}

// readAll passes over what has vanished since it was listed.
func readAll[Ref, T any](l *golibvirt.Libvirt, refs []Ref, read func(*golibvirt.Libvirt, Ref) (T, error)) (all []T, err error) {
	for _, ref := range refs {
		switch item, err := read(l, ref); {
		case err == nil:
			all = append(all, item)
		case !isMissing(err):
			return nil, err
		}
	}
	return all, nil
}

// Ident names an object by one of its fields.
type Ident struct{ UUID, Name string }

// NameOrUUID takes text that looks like a UUID for one.
func NameOrUUID(text string) Ident {
	if id, err := uuid.Parse(text); err == nil {
		return Ident{UUID: id.String()}
	}
	return Ident{Name: text}
}

func lookUp[Ref any](ident Ident, byUUID func(golibvirt.UUID) (Ref, error), byName func(string) (Ref, error)) (Ref, error) {
	if ident.UUID != "" {
		return byUUID(rawUUID(ident.UUID))
	}
	return byName(ident.Name)
}

func rawUUID(text string) golibvirt.UUID {
	id, _ := uuid.Parse(text)
	return golibvirt.UUID(id)
}

func asInt(flag bool) int32 {
	if flag {
		return 1
	}
	return 0
}

var turns sync.Map

// InTurn runs work while no other work of this process on the same subject does.
func (h *Host) InTurn(ctx context.Context, subject string, work func() error) error {
	stored, _ := turns.LoadOrStore([2]string{h.URI(), subject}, semaphore.NewWeighted(1))
	turn := stored.(*semaphore.Weighted)
	if err := turn.Acquire(ctx, 1); err != nil {
		return h.failed(ctx, err)
	}
	defer turn.Release(1)
	return work()
}

// define sends a document.
func (h *Host) define(ctx context.Context, document libvirtxml.Document, send func(l *golibvirt.Libvirt, xml string) error) error {
	xml, err := document.Marshal()
	if err != nil {
		return err
	}
	return h.tell(ctx, func(l *golibvirt.Libvirt) error { return send(l, xml) })
}
