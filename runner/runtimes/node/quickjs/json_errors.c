// V8's words for text that is not JSON, which servers pass on when an API answers with HTML.

// How many bytes on each side of the fault are quoted.
#define JSON_CONTEXT 10

// A word that begins as `true`, `false` or `null` does is wrong only where it parts from that.
static const char *past_keyword_prefix(const char *word)
{
    const char *keyword = *word == 't' ? "true" : *word == 'f' ? "false" : *word == 'n' ? "null" : "";
    for (; *keyword && *word == *keyword; keyword++)
        word++;
    return word;
}

static void unexpected_json_token(JSParseState *s)
{
    const char *text = (const char *)s->buf_start, *end = (const char *)s->buf_end;
    const char *fault = past_keyword_prefix((const char *)s->token.ptr);
    if (fault == end) {
        js_parse_error(s, "Unexpected end of JSON input");
        return;
    }
    if (!strcmp(text, "undefined") || !strcmp(text, "[object Object]") || !strcmp(text, "NaN") ||
        !strcmp(text, "Infinity")) {
        js_parse_error(s, "\"%s\" is not valid JSON", text);
        return;
    }
    bool is_long = end - text > 2 * JSON_CONTEXT;
    bool cuts_start = is_long && fault - text >= JSON_CONTEXT, cuts_end = is_long && end - fault > JSON_CONTEXT;
    const char *from = cuts_start ? fault - JSON_CONTEXT : text, *to = cuts_end ? fault + JSON_CONTEXT : end;
    js_parse_error(s, "Unexpected token '%c', %s\"%.*s\"%s is not valid JSON", *fault, cuts_start ? "..." : "",
                   (int)(to - from), from, cuts_end ? "..." : "");
}
