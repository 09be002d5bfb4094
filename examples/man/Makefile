# On Debian: apt-get install gcc make pkg-config libzmq3-dev libmsgpack-dev man-db
CFLAGS ?= -O2 -Wall -Wextra

man-worker: man.c
	$(CC) $(CFLAGS) -o $@ $< $$(pkg-config --cflags --libs libzmq msgpack)
