"""Stands in for dbt: hands its arguments and variables to the warm runner, and passes on what that prints."""
import json
import os
import socket
import sys

with socket.socket(socket.AF_UNIX) as link:
    link.connect(sys.argv[1])
    link.sendall(json.dumps({"arguments": sys.argv[2:], "variables": dict(os.environ)}).encode() + b"\n")
    while printed := link.recv(65536):
        sys.stdout.buffer.write(printed)
        sys.stdout.buffer.flush()
