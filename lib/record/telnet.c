#include "record/telnet.h"

enum { SE = 240, SB = 250, WILL, WONT, DO, DONT, IAC };
enum { BINARY = 0, ECHO = 1, NO_GO_AHEAD = 3, LAST_COMMON_OPTION = 49 };
enum { IN_DATA, AFTER_IAC, AFTER_VERB, IN_PARAMETERS, AFTER_IAC_IN_PARAMETERS };

static const unsigned char qemu_greeting[] = {IAC, WILL, ECHO,   IAC, WILL, NO_GO_AHEAD,
                                              IAC, WILL, BINARY, IAC, DO,   BINARY};

static void put(struct mt_buf *buf, unsigned char byte)
{
    mt_buf_char(buf, (char)byte);
}

/* Each option is answered once, so two peers cannot keep answering each other. The server's echo is
 * the device's own, and a request to turn an option off needs no answer because all start off. */
static void negotiate(struct mt_telnet *telnet, unsigned char verb, unsigned char option,
                      struct mt_buf *replies)
{
    if (option == BINARY && (verb == WILL || verb == WONT))
        telnet->refused_binary = verb == WONT;
    bool ours = verb == DO;
    if (verb == WONT || verb == DONT || telnet->answered[ours][option])
        return;
    telnet->answered[ours][option] = true;
    bool agreed = option == BINARY || option == NO_GO_AHEAD || (option == ECHO && !ours);
    static const unsigned char answers[2][2] = {{DONT, DO}, {WONT, WILL}};
    put(replies, IAC);
    put(replies, answers[ours][agreed]);
    put(replies, option);
}

void mt_telnet_finish(struct mt_telnet *telnet, struct mt_buf *data)
{
    if (telnet->mode != MT_TELNET_UNDECIDED || telnet->state == IN_DATA)
        return;
    put(data, IAC);
    if (telnet->state == AFTER_VERB)
        put(data, telnet->verb);
    telnet->state = IN_DATA;
}

static bool may_begin_negotiation(const struct mt_telnet *telnet, unsigned char byte)
{
    if (telnet->state == IN_DATA)
        return byte == IAC;
    return telnet->state == AFTER_IAC ? byte >= WILL && byte <= DONT : byte <= LAST_COMMON_OPTION;
}

static void take_command(struct mt_telnet *telnet, unsigned char byte, struct mt_buf *data)
{
    telnet->state = IN_DATA;
    if (byte == IAC) {
        put(data, IAC);
        telnet->after_return = false;
    } else if (byte >= WILL) {
        telnet->verb = byte;
        telnet->state = AFTER_VERB;
    } else if (byte == SB) {
        telnet->state = IN_PARAMETERS;
    } else if (byte < SE) {
        telnet->unescaped = true;
        put(data, IAC);
        put(data, byte);
    }
}

static void take_byte(struct mt_telnet *telnet, unsigned char byte, struct mt_buf *data,
                      struct mt_buf *replies)
{
    switch (telnet->state) {
    case IN_DATA:
        if (byte == IAC) {
            telnet->state = AFTER_IAC;
            break;
        }
        /* Outside binary mode, a lone carriage return is followed by a zero. */
        if (byte || !telnet->after_return || !telnet->refused_binary)
            put(data, byte);
        telnet->after_return = byte == '\r';
        break;
    case AFTER_IAC:
        take_command(telnet, byte, data);
        break;
    case AFTER_VERB:
        telnet->state = IN_DATA;
        negotiate(telnet, telnet->verb, byte, replies);
        if (telnet->mode == MT_TELNET_UNDECIDED) {
            telnet->mode = MT_TELNET_STANDARD;
            negotiate(telnet, WILL, BINARY, replies); /* a request has the form of an answer */
        }
        break;
    case IN_PARAMETERS:
        if (byte == IAC)
            telnet->state = AFTER_IAC_IN_PARAMETERS;
        break;
    default:
        telnet->state = byte == IAC ? IN_PARAMETERS : IN_DATA;
    }
}

void mt_telnet_receive(struct mt_telnet *telnet, struct mt_str bytes, struct mt_buf *data,
                       struct mt_buf *replies)
{
    size_t at = 0;
    for (; at < bytes.size && telnet->mode != MT_TELNET_NONE && telnet->mode != MT_TELNET_QEMU;
         at++) {
        unsigned char byte = (unsigned char)bytes.data[at];
        if (telnet->mode == MT_TELNET_UNDECIDED && !may_begin_negotiation(telnet, byte)) {
            mt_telnet_finish(telnet, data);
            telnet->mode = MT_TELNET_NONE;
            break;
        }
        take_byte(telnet, byte, data, replies);
        telnet->other_greeting |= byte != qemu_greeting[telnet->greeting];
        if (!telnet->other_greeting && ++telnet->greeting == sizeof qemu_greeting)
            telnet->mode = MT_TELNET_QEMU;
    }
    mt_buf_add(data, (struct mt_str){bytes.data + at, bytes.size - at});
}
