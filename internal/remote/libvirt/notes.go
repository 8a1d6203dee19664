package libvirt

import (
	"context"
	"slices"
	"strings"

	golibvirt "github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"
)

// Pools and volumes have no metadata. A note about one is the description of a
// secret that has no value: libvirt writes that atomically, and outside the pool.
const notePrefix = "terraform-provider-ironic "

// noteRef is a stored format: another UUID would lose every note.
func noteRef(kind, subject string) golibvirt.Secret {
	return golibvirt.Secret{UUID: golibvirt.UUID(uuid.NewSHA1(uuid.NameSpaceURL, []byte("urn:terraform-provider-ironic:"+kind+":"+subject)))}
}

func readDescription(l *golibvirt.Libvirt, ref golibvirt.Secret) (string, error) {
	text, err := l.SecretGetXMLDesc(ref, 0)
	if err != nil {
		return "", err
	}
	var secret libvirtxml.Secret
	err = secret.Unmarshal(text)
	return secret.Description, err
}

// Note returns "" if there is none.
func (h *Host) Note(ctx context.Context, kind, subject string) (string, error) {
	text, err := ask(ctx, h, func(l *golibvirt.Libvirt) (string, error) { return readDescription(l, noteRef(kind, subject)) })
	return strings.TrimPrefix(text, notePrefix+kind+" "), IgnoreNotFound(err)
}

// Notes returns all of a kind.
func (h *Host) Notes(ctx context.Context, kind string) ([]string, error) {
	return ask(ctx, h, func(l *golibvirt.Libvirt) ([]string, error) {
		refs, _, err := l.ConnectListAllSecrets(1, golibvirt.ConnectListSecretsPrivate)
		if err != nil {
			return nil, err
		}
		notes, err := readAll(l, refs, readDescription)
		notes = slices.DeleteFunc(notes, func(text string) bool { return !strings.HasPrefix(text, notePrefix+kind+" ") })
		for i := range notes {
			notes[i] = strings.TrimPrefix(notes[i], notePrefix+kind+" ")
		}
		return notes, err
	})
}

// SetNote replaces any note before it.
func (h *Host) SetNote(ctx context.Context, kind, subject, text string) error {
	secret := libvirtxml.Secret{
		Ephemeral: "no", Private: "yes", UUID: uuid.UUID(noteRef(kind, subject).UUID).String(), Description: notePrefix + kind + " " + text,
	}
	return h.define(ctx, &secret, func(l *golibvirt.Libvirt, xml string) error {
		_, err := l.SecretDefineXML(xml, 0)
		return err
	})
}

// EraseNote succeeds if there is none.
func (h *Host) EraseNote(ctx context.Context, kind, subject string) error {
	return IgnoreNotFound(h.tell(ctx, func(l *golibvirt.Libvirt) error { return l.SecretUndefine(noteRef(kind, subject)) }))
}
