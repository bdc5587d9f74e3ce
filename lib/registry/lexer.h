/* lexer.h: the tokens of C. Private to lib/registry. */
#ifndef MT_REGISTRY_LEXER_H
#define MT_REGISTRY_LEXER_H

#include "base/arena.h"

enum mt_token_kind {
    MT_TOKEN_END,
    MT_TOKEN_WORD,
    MT_TOKEN_NUMBER,
    MT_TOKEN_STRING, /* one literal, or several in a row */
    MT_TOKEN_CHARACTER,
    MT_TOKEN_SIGN, /* an operator, a bracket, or a quote that never closes */
};

/* It stands on one token. A copy remembers the place. */
struct mt_lexer {
    enum mt_token_kind kind;
    struct mt_str token;
    struct mt_str rest;
};

struct mt_lexer mt_lexer_start(struct mt_str text);
void mt_lexer_next(struct mt_lexer *lexer);

/* Moves on if the token is this word or sign. */
bool mt_lexer_eat(struct mt_lexer *lexer, const char *token);

/* The text up to the next comma outside brackets. Moves past that comma. */
struct mt_str mt_lexer_argument(struct mt_lexer *lexer);

/* What a string or character token stands for, with a terminator. Without memory, data is NULL. */
struct mt_str mt_lexer_unquote(struct mt_str token, struct mt_arena *arena);

#endif
