# Breaks a manual page's text lines at 80 bytes, which changes nothing that a reader sees.
/^\.Bd .*-(literal|unfilled)/ { verbatim = 1 }
/^\.Ed/ { verbatim = 0 }
!verbatim && !/^[.']/ {
    while (length($0) > 80) {
        # Not at an escaped space, and not so that a line starts like a request.
        for (at = 81; at > 1 && substr($0, at - 1, 3) !~ /^[^\\ .!?] [^.' ]/; at--)
            continue
        if (at == 1)
            break
        print substr($0, 1, at - 1)
        $0 = substr($0, at + 1)
    }
}
{ print }
