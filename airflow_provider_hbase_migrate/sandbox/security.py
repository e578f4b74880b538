"""The sandbox's own Kerberos realm and certificate authority."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from airflow_provider_hbase_migrate.sandbox.downloads import install
from airflow_provider_hbase_migrate.sandbox.layout import PLAIN_USER, REALM, SUPERUSER, Layout
from airflow_provider_hbase_migrate.sandbox.process import LOOPBACK, Child, free_port

_KRB5_CONF = """\
[libdefaults]
  default_realm = {realm}
  udp_preference_limit = 1
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_canonicalize_hostname = false
  qualify_shortname = ""
  rdns = false
[realms]
  {realm} = {{
    kdc = {address}
  }}
[domain_realm]
  localhost = {realm}
"""
_KDC_CONF = """\
[kdcdefaults]
  kdc_listen = {address}
  kdc_tcp_listen = {address}
[realms]
  {realm} = {{
    database_name = "{folder}/principals"
    key_stash_file = "{folder}/stash"
    supported_enctypes = aes256-cts-hmac-sha1-96:normal aes128-cts-hmac-sha1-96:normal
  }}
[logging]
  kdc = STDERR
"""


def krb5_programs() -> Path:
    return install("krb5") / "sbin"


def start_kdc(layout: Layout) -> Child:
    """Make the realm, with keytabs for HBase and two users, and start its KDC."""
    values = {"realm": REALM, "address": f"{LOOPBACK}:{free_port()}", "folder": layout.conf}
    layout.krb5_conf.write_text(_KRB5_CONF.format(**values))
    (layout.conf / "kdc.conf").write_text(_KDC_CONF.format(**values))
    with _krb5(layout, "kdb5_util", "create", "-s", "-P", layout.s3_secret_key) as creation:
        creation.wait_for_success()
    for user, principal in {"hbase": f"hbase/{layout.host}", SUPERUSER: SUPERUSER, PLAIN_USER: PLAIN_USER}.items():
        kadmin(layout, "add_principal", "-randkey", principal)
        kadmin(layout, "ktadd", "-k", str(layout.keytab(user)), principal)
    return _krb5(layout, "krb5kdc", "-n")


def kadmin(layout: Layout, *command: str) -> None:
    with _krb5(layout, "kadmin.local", *command) as child:
        child.wait_for_success()


def _krb5(layout: Layout, program: str, *arguments: str) -> Child:
    environment = {"KRB5_CONFIG": str(layout.krb5_conf), "KRB5_KDC_PROFILE": str(layout.conf / "kdc.conf")}
    return Child([krb5_programs() / program, *arguments], layout.log(program), environment=environment)


def write_certificates(layout: Layout) -> None:
    """Write <name>.pem, <name>-key.pem and, for Java, <name>-keystore.pem for ca, server and client."""
    keys = {name: rsa.generate_private_key(65537, 2048) for name in ("ca", "server", "client")}
    hosts = x509.SubjectAlternativeName([x509.DNSName("localhost"), x509.IPAddress(ip_address(LOOPBACK))])
    may_sign_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    now = datetime.now(UTC)
    for name, key in keys.items():
        certificate = (
            x509.CertificateBuilder()
            .subject_name(x509.Name.from_rfc4514_string(f"CN=sandbox {name}"))
            .issuer_name(x509.Name.from_rfc4514_string("CN=sandbox ca"))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=365))
            .add_extension(x509.BasicConstraints(ca=name == "ca", path_length=None), critical=True)
            .add_extension(may_sign_certificates if name == "ca" else hosts, critical=name == "ca")
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(keys["ca"].public_key()), critical=False)
            .sign(keys["ca"], hashes.SHA256())
            .public_bytes(Encoding.PEM)
        )
        private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        layout.pem(name).write_bytes(certificate)
        layout.pem(f"{name}-key").write_bytes(private)
        layout.pem(f"{name}-keystore").write_bytes(private + certificate)
