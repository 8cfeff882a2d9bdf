"""Serves the `kv` workload from the table `pairs` of the node `postgres`."""

import json
import sys

import psycopg2  # type: ignore[import]

STATEMENTS = {
    "get": "SELECT value FROM pairs WHERE key = %(key)s",
    "delete": "DELETE FROM pairs WHERE key = %(key)s",
    "put": "INSERT INTO pairs VALUES (%(key)s, %(value)s)"
           " ON CONFLICT (key) DO UPDATE SET value = excluded.value",
}

server = None
for line in sys.stdin:
    request = json.loads(line)
    try:
        server = server or psycopg2.connect("host=postgres user=derail dbname=postgres"
                                            " sslmode=disable gssencmode=disable")
        with server, server.cursor() as cursor:
            cursor.execute(STATEMENTS[request["op"]], request)
            row = cursor.fetchone() if request["op"] == "get" else None
        print(json.dumps({"ok": row[0] if row else None}))
    except psycopg2.Error as error:
        print(json.dumps({"err": "Unknown" if server else "Refused", "message": str(error)}))
        server = None
