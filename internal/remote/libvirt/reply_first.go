package libvirt

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"

	"github.com/digitalocean/go-libvirt/socket"
)

const downloadProcedure = 209

// replyFirst holds back the data of a download until the reply to its call has passed.
// A busy libvirtd sends them the other way round, and go-libvirt then loses the data or deadlocks.
type replyFirst struct {
	net.Conn
	ready, early bytes.Buffer
	// replied is the serial of the last download that has had its reply.
	replied int32
}

func (c *replyFirst) Read(into []byte) (int, error) {
	for c.ready.Len() == 0 {
		if err := c.readPacket(); err != nil {
			return 0, err
		}
	}
	return c.ready.Read(into)
}

func (c *replyFirst) readPacket() error {
	var head struct {
		Length uint32
		socket.Header
	}
	var packet bytes.Buffer
	if err := binary.Read(io.TeeReader(c.Conn, &packet), binary.BigEndian, &head); err != nil {
		return err
	}
	if _, err := io.CopyN(&packet, c.Conn, int64(head.Length)-int64(packet.Len())); err != nil {
		return err
	}
	download := head.Procedure == downloadProcedure
	if download && head.Type == socket.Stream && head.Serial != c.replied {
		c.early.Write(packet.Bytes())
		return nil
	}
	c.ready = packet
	if download && head.Type == socket.Reply {
		c.replied = head.Serial
		if head.Status == socket.StatusOK {
			c.ready.Write(c.early.Bytes())
		}
		c.early.Reset()
	}
	return nil
}
