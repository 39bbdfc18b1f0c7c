"""Load an RSA private key from PEM and sign a message with it."""

from Crypto.Hash import SHA256
from Crypto.PublicKey import RSA
from Crypto.Signature import pkcs1_15


def setup():
    return RSA.generate(1024).export_key()


def step(pem):
    key = RSA.import_key(pem)
    pkcs1_15.new(key).sign(SHA256.new(b"model=ranker&version=7"))
