/* This file is traced. */
#include "protocol.h"

struct packet {
    uint32_t index;
    uint32_t value;
    uint32_t checksum;
};

/* These stand in for a radio. The last one has a good checksum and a bad index. */
static const struct packet received[] = {
    {0, 100, 100}, {1, 4, 5}, {1, 8, 0}, {0x04000000, 7, 0x04000007}};

static int is_intact(const struct packet *packet)
{
    return (packet->index ^ packet->value) == packet->checksum;
}

static void handle_packet(const struct packet *packet)
{
    if (is_intact(packet))
        settings_write(packet->index, packet->value);
}

void poll_radio(void)
{
    static uint32_t next;
    handle_packet(&received[next++ % (sizeof received / sizeof *received)]);
}
