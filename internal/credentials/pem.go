package credentials

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
)

const certificateBlock = "CERTIFICATE"

// decodePEM forgives what editors and YAML add: byte order marks, CRLF and indentation.
// No error quotes the text, which may be a key.
func decodePEM(text string) (blocks []*pem.Block, err error) {
	var rest []byte
	for line := range strings.Lines(strings.ReplaceAll(text, "\uFEFF", "")) {
		rest = append(append(rest, strings.TrimSpace(line)...), '\n')
	}
	for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	switch begun := strings.Count(text, "-----BEGIN"); {
	case begun == 0:
		return nil, errors.New("it is not PEM: give the file's text, which has a line that starts with -----BEGIN")
	case begun != len(blocks): // pem.Decode passes over what it cannot read
		return nil, errors.New("the PEM is damaged: a block is cut short, is not base64 or has lost its line breaks")
	}
	return blocks, nil
}

// parseCertificates passes over other blocks, as one file often holds a certificate and its key.
func parseCertificates(text string) (certificates []*x509.Certificate, err error) {
	blocks, err := decodePEM(text)
	if err != nil {
		return nil, err
	}
	for _, block := range blocks {
		if block.Type != certificateBlock {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("certificate %d in the PEM cannot be read: %w", len(certificates)+1, err)
		}
		certificates = append(certificates, certificate)
	}
	if len(certificates) == 0 {
		return nil, fmt.Errorf("the PEM holds no CERTIFICATE, but starts with %.40q", blocks[0].Type)
	}
	return certificates, nil
}

// cleanCertificates returns only the certificates in text, so that it is safe to show.
func cleanCertificates(text string) (string, error) {
	certificates, err := parseCertificates(text)
	var clean []byte
	for _, certificate := range certificates {
		clean = append(clean, pem.EncodeToMemory(&pem.Block{Type: certificateBlock, Bytes: certificate.Raw})...)
	}
	return string(clean), err
}

// cleanKey returns only the private key in text.
func cleanKey(text string) (string, error) {
	blocks, err := decodePEM(text)
	if err != nil {
		return "", err
	}
	for _, block := range blocks {
		switch {
		case block.Type == "ENCRYPTED PRIVATE KEY", strings.Contains(block.Headers["Proc-Type"], "ENCRYPTED"):
			return "", errors.New("the key is encrypted: decrypt it first, as with `openssl pkey -in key.pem`")
		case strings.HasSuffix(block.Type, "PRIVATE KEY"):
			return string(pem.EncodeToMemory(block)), nil
		}
	}
	return "", fmt.Errorf("the PEM holds no PRIVATE KEY, but starts with %.40q", blocks[0].Type)
}

// Pair returns the certificate as crypto/tls takes it.
func (c *ClientCertificate) Pair() (tls.Certificate, error) {
	return tls.X509KeyPair([]byte(c.Certificate), []byte(c.Key))
}
