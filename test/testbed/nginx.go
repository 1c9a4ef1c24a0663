package testbed

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"testing"
)

// Nginx ends TLS in front of the server at upstream, until the test ends, and returns its own origin.
// Its certificate is that of package httptest.
func Nginx(t testing.TB, upstream string) (origin string) {
	t.Helper()
	program := findProgram(t, "nginx", "/usr/sbin/nginx", "nginx-light")
	script := fmt.Sprintf(`cat >tls.pem <<END && cat >nginx.conf <<END && exec %q -p "$PWD" -c nginx.conf -e stderr
%sEND
daemon off; master_process off; pid pid; events {}
http {
	access_log off;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	server {
		listen 127.0.0.1:$PORT ssl; ssl_certificate tls.pem; ssl_certificate_key tls.pem;
		location / { proxy_pass http://%s; }
	}
}
END`, program, testCertificate(t), upstream)
	var s server
	err := s.launch("nginx", script, "KILL", func() error {
		conn, err := net.Dial("tcp", s.address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.lifeline.Close() })
	return "https://" + s.address
}

// testCertificate returns a certificate and its key as PEM.
func testCertificate(t testing.TB) []byte {
	holder := httptest.NewTLSServer(nil)
	defer holder.Close()
	certificate := holder.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
}
