"""What the native extensions do. With the real wheels, `python extension_cases.py` passes too."""

import datetime
import io
import tempfile
import unittest

import jwt
from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.backends import default_backend
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa, x25519
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.serialization import pkcs12
from google.auth import crypt
from google.auth import jwt as google_jwt
from lxml import etree, html
from PIL import Image, ImageDraw, ImageFont

check = unittest.TestCase()

PEM = serialization.Encoding.PEM
PKCS8 = serialization.PrivateFormat.PKCS8
RSA_KEY = rsa.generate_private_key(65537, 2048, default_backend())
EC_KEY = ec.generate_private_key(ec.SECP256R1())


def certify(key):
    name = x509.Name.from_rfc4514_string("CN=tea.example")
    start = datetime.datetime(2040, 1, 1, tzinfo=datetime.UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
    builder = builder.not_valid_before(start).not_valid_after(start + datetime.timedelta(days=1))
    return builder.sign(key, hashes.SHA256())


def jpeg(**options):
    file = io.BytesIO()
    Image.radial_gradient("L").resize((64, 64)).convert("RGB").save(file, "JPEG", **options)
    return file.getvalue()


def case_known_answers_are_given():
    # From RFC 8032, RFC 6979 and FIPS 197.
    seed = bytes.fromhex("9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60")
    assert ed25519.Ed25519PrivateKey.from_private_bytes(seed).sign(b"").hex().startswith("e5564300c360ac72")
    key = ec.derive_private_key(0xC9AFA9D845BA75166B5C215767B1D6934E50C3DB36E89B127B8A622B120F6721, ec.SECP256R1())
    assert "efd48b2aacb6a8fd" in key.sign(b"sample", ec.ECDSA(hashes.SHA256(), deterministic_signing=True)).hex()
    cipher = Cipher(algorithms.AES(bytes(range(16))), modes.ECB()).encryptor()
    assert cipher.update(bytes(range(0, 256, 17))).hex() == "69c4e0d86a7b0430d8cdb78070b4c55a"


def case_rsa_encrypts_and_signs():
    oaep = padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None)
    assert RSA_KEY.decrypt(RSA_KEY.public_key().encrypt(b"tea", oaep), oaep) == b"tea"
    scheme = (padding.PKCS1v15(), hashes.SHA256())
    signature = RSA_KEY.sign(b"tea", *scheme)
    numbers = RSA_KEY.public_key().public_numbers()
    assert pow(int.from_bytes(signature), numbers.e, numbers.n).to_bytes(256).startswith(b"\0\1\xff\xff")
    check.assertRaises(InvalidSignature, RSA_KEY.public_key().verify, signature, b"coffee", *scheme)


def case_two_parties_agree_on_a_key():
    one, two = (x25519.X25519PrivateKey.generate() for _ in range(2))
    assert one.exchange(two.public_key()) == two.exchange(one.public_key())


def case_keys_and_certificates_are_saved_and_loaded():
    locked = serialization.BestAvailableEncryption(b"word")
    for key in (RSA_KEY, EC_KEY):
        pem = key.private_bytes(PEM, PKCS8, locked)
        assert serialization.load_pem_private_key(pem, b"word").public_key() == key.public_key()
        check.assertRaises(ValueError, serialization.load_pem_private_key, pem, b"wrong")
        certificate = x509.load_pem_x509_certificate(certify(key).public_bytes(PEM))
        certificate.verify_directly_issued_by(certificate)
        assert certificate.not_valid_after_utc.year == 2040
        bundle = pkcs12.serialize_key_and_certificates(b"tea", key, certificate, None, locked)
        assert pkcs12.load_key_and_certificates(bundle, b"word")[1] == certificate


def case_fernet_seals():
    fernet = Fernet(Fernet.generate_key())
    token = fernet.encrypt(b"tea")
    assert fernet.decrypt(token, ttl=60) == b"tea"
    check.assertRaises(InvalidToken, Fernet(Fernet.generate_key()).decrypt, token)


def case_pyjwt_signs_and_verifies():
    for algorithm, key in [("RS256", RSA_KEY), ("PS256", RSA_KEY), ("ES256", EC_KEY)]:
        token = jwt.encode({"sub": "tea"}, key, algorithm)
        assert jwt.decode(token, key.public_key(), [algorithm]) == {"sub": "tea"}


def case_google_auth_signs_and_verifies():
    claims = {"iat": 0, "exp": 2**33}
    for kind, key in [(crypt.RSASigner, RSA_KEY), (crypt.ES256Signer, EC_KEY)]:
        signer = kind.from_string(key.private_bytes(PEM, PKCS8, serialization.NoEncryption()))
        assert google_jwt.decode(google_jwt.encode(signer, claims), certify(key).public_bytes(PEM)) == claims


def case_a_jpeg_is_written_and_read():
    for options in ({}, {"progressive": True, "optimize": True}):
        picture = Image.open(io.BytesIO(jpeg(**options)))
        assert picture.getpixel((32, 32))[0] < 16 and picture.getpixel((0, 0))[0] > 240


def case_a_damaged_jpeg_raises():
    whole = jpeg()
    # The first byte of a Huffman table gives its index.
    index = whole.index(b"\xff\xc4") + 4
    for damaged in [whole[:index] + b"\x0f" + whole[index + 1 :], whole[:-100]] * 100:
        check.assertRaises(OSError, Image.open(io.BytesIO(damaged)).load)
    check.assertRaises(OSError, Image.new("L", (70_000, 1)).save, io.BytesIO(), "JPEG")


def case_text_is_drawn_in_a_truetype_font():
    font = ImageFont.load_default(40)
    assert font.getname() == ("Aileron", "Regular")
    for mode, stroke in [("L", 0), ("L", 2), ("1", 0)]:
        picture = Image.new(mode, (100, 60))
        ImageDraw.Draw(picture).text((5, 5), "Tea", "white", font, stroke_width=stroke)
        left, top, right, bottom = picture.getbbox()
        assert 55 < right - left < 75 and 25 < bottom - top < 36
    check.assertRaises(OSError, ImageFont.truetype, io.BytesIO(font.font_bytes[:200]))


def case_xml_is_validated_and_transformed():
    schema = """<schema xmlns="http://www.w3.org/2001/XMLSchema"><element name="a" type="int"/></schema>"""
    grammar = """<element xmlns="http://relaxng.org/ns/structure/1.0" name="a"><text/></element>"""
    for validate in (etree.XMLSchema(etree.XML(schema)), etree.RelaxNG(etree.XML(grammar))):
        assert validate(etree.XML("<a>1</a>")) and not validate(etree.XML("<b/>"))
    sheet = """<stylesheet xmlns="http://www.w3.org/1999/XSL/Transform" xmlns:s="http://exslt.org/strings" version="1.0">
        <output method="text"/><param name="end" select="'!'"/><key name="k" match="b" use="."/>
        <template match="/"><for-each select="s:tokenize('y x')"><sort/><value-of select="."/></for-each>
        <value-of select="concat(count(key('k', 'x')), $end)"/></template></stylesheet>"""
    assert str(etree.XSLT(etree.XML(sheet))(etree.XML("<a><b>x</b><b>x</b></a>"))) == "xy2!"
    check.assertRaises(etree.XMLSyntaxError, etree.XML, "<a>")


def case_xml_is_written_and_read_by_its_file_name():
    with tempfile.TemporaryDirectory() as folder:
        etree.XML("<a>tea</a>").getroottree().write(f"{folder}/a.xml")
        assert etree.parse(f"{folder}/a.xml").getroot().text == "tea"
        check.assertRaises(OSError, etree.parse, f"{folder}/b.xml")


def case_documents_are_decoded():
    for encoding, text in [("windows-1252", "€ thé"), ("shift_jis", "茶"), ("utf-16", "茶")]:
        assert etree.XML(f'<?xml version="1.0" encoding="{encoding}"?><a>{text}</a>'.encode(encoding)).text == text
    assert html.fromstring("<p>a&nbsp;b<br>c").text_content() == "a\xa0bc"


def run():
    cases = [case for name, case in globals().items() if name.startswith("case_")]
    for case in cases:
        case()
    return f"{len(cases)} passed"


if __name__ == "__main__":
    print(run())
