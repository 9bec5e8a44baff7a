package embedded

import (
	"encoding/binary"
	"hash/crc64"
	"syscall"
)

const (
	// checksumBytes end a base file. The server takes zeros there for no checksum.
	checksumBytes = 8
	// jones is the polynomial of that checksum, with its bits reversed.
	jones = 0x95ac9329ac4bc9b5
)

// base is the content of a base file.
type base []byte

// mismatch returns how the checksum differs from what it should be: 0 if all is well.
func (b base) mismatch() uint64 {
	if len(b) < checksumBytes {
		return 1
	}
	end := len(b) - checksumBytes
	// The library inverts the sum before and after, and the server does not.
	return binary.LittleEndian.Uint64(b[end:]) ^ ^crc64.Update(^uint64(0), crc64.MakeTable(jones), b[:end])
}

// findChangedByte returns the one byte whose change explains the mismatch, and
// the bits that changed. A CRC is linear, so the mismatch, run backwards, shrinks
// to those bits on reaching that byte.
func (b base) findChangedByte(mismatch uint64) (at int, bits byte, found bool) {
	for at = len(b) - checksumBytes - 1; at >= 0; at-- {
		for range 8 {
			carry := mismatch >> 63
			mismatch = (mismatch^jones*carry)<<1 | carry
		}
		if mismatch <= 0xff {
			return at, byte(mismatch), true
		}
	}
	return 0, 0, false
}

// checkBase explains a server's failure to load. Doing it before every start
// would only repeat the server's own check.
func (d *dataDir) checkBase() error {
	m, err := readManifest(d.file(aofDirName))
	if err != nil {
		return nil // the failure has another cause
	}
	return withContent(m.base.path, syscall.PROT_READ, func(content []byte) error {
		mismatch := base(content).mismatch()
		if mismatch == 0 {
			return nil
		}
		if at, _, found := base(content).findChangedByte(mismatch); found {
			return damageAt(m.base.path, at)
		}
		return &damage{m.base.path, "does not match its checksum"}
	})
}
