package wire

// OpenerProgram is the name under which the host binary stands in for xdg-open.
const OpenerProgram = "xdg-open"
