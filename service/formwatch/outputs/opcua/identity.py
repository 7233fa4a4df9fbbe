"""The server's certificate. There always is one, since a client encrypts its token with it."""

import logging
import socket
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

from asyncua.crypto import cert_gen
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.x509.oid import ExtendedKeyUsageOID

from formwatch.config.service import OpcUaConfig
from formwatch.errors import FormwatchError, UsageError
from formwatch.files import write_atomically
from formwatch.storage.folder import damaged_name

log = logging.getLogger(__name__)

# An expiry would cut the DCS off on a day that nobody remembers.
_VALID_DAYS = 30 * 365
_PEM = b"-----BEGIN"


@dataclass(frozen=True, slots=True)
class Identity:
    certificate: x509.Certificate
    key: RSAPrivateKey
    uri: str


def load_identity(config: OpcUaConfig, data_dir: Path) -> Identity:
    """Read the configured pair, or else our own, which is made if it is missing or damaged."""
    certificate = config.certificate or data_dir / "opcua-certificate.der"
    key = config.key or data_dir / "opcua-key.pem"
    try:
        return _parse(certificate.read_bytes(), key.read_bytes())
    except (OSError, ValueError) as error:
        if config.certificate:
            cause = getattr(error, "strerror", error)
            raise UsageError(f"cannot use {certificate} and {key} for OPC UA: {cause}") from error
    new_certificate, new_key = _make_pair(config.host)
    try:
        if certificate.exists():
            for path in filter(Path.exists, (certificate, key)):
                path.rename(damaged_name(path))
        # The key first: a crash between the two leaves no certificate, and both are made again.
        write_atomically(key, new_key, mode=0o600)
        write_atomically(certificate, new_certificate)
    except (FormwatchError, OSError) as error:  # Watching needs no stored certificate.
        log.error("%s; OPC UA's certificate will change at the next start", error)
    return _parse(new_certificate, new_key)


def _parse(certificate_file: bytes, key_file: bytes) -> Identity:
    try:
        certificate = (
            x509.load_pem_x509_certificate(certificate_file)
            if _PEM in certificate_file
            else x509.load_der_x509_certificate(certificate_file)
        )
        key = serialization.load_pem_private_key(key_file, None)
    except (ValueError, TypeError) as error:
        raise ValueError("give a PEM or DER certificate, and a PEM key with no password") from error
    if not isinstance(key, RSAPrivateKey) or key.public_key() != certificate.public_key():
        raise ValueError("the key must be RSA, and the certificate's own")
    uris = [
        uri
        for extension in certificate.extensions
        if isinstance(extension.value, x509.SubjectAlternativeName)
        for uri in extension.value.get_values_for_type(x509.UniformResourceIdentifier)
    ]
    if not uris:
        raise ValueError("the certificate needs the application's URI as a subjectAltName")
    return Identity(certificate, key, uris[0])


def _make_pair(address: str) -> tuple[bytes, bytes]:
    """Return the files of a self-signed certificate and its key."""
    host, key = socket.gethostname(), cert_gen.generate_private_key()
    names = [x509.UniformResourceIdentifier(f"urn:{host}:formwatch"), x509.DNSName(host)]
    try:
        if not ip_address(address).is_unspecified:
            names.append(x509.IPAddress(ip_address(address)))
    except ValueError:
        names += [x509.DNSName(address)] if address != host else []
    uses = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    certificate = cert_gen.generate_self_signed_app_certificate(
        key, "formwatch", {"organizationName": "formwatch"}, names, uses, _VALID_DAYS
    )
    encoded = certificate.public_bytes(serialization.Encoding.DER)
    return encoded, cert_gen.dump_private_key_as_pem(key)
