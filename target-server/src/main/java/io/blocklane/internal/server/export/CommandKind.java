package io.blocklane.internal.server.export;

/** Says which checks a command has to pass. Each kind can be stopped by all that stops the kinds before it, and by one more. */
public enum CommandKind {
    /** Nothing stops it. It is answered even for a volume that does not exist. */
    DISCOVERY,
    /** A pending event that the host must hear first, such as a unit attention, stops it. */
    IDENTITY,
    /** Another host's session reservation stops it. */
    STATUS,
    /** Another host's persistent reservation for exclusive access stops it. */
    READ,
    /** Another host's persistent reservation of any type stops it. */
    FLUSH,
    /** A read-only export stops it. */
    CONTROL,
    /** Write protection that a host has set stops it. */
    WRITE
}
