package io.blocklane.internal.server.export;

/**
 * Says which checks a command has to pass. Each kind is subject to all the checks of the kinds before it, and to the
 * one that its comment names.
 */
public enum CommandKind {
    /** Never refused. The command is answered even for a volume that does not exist. */
    DISCOVERY,
    /** Refused while an event is pending that the host must be told of first, such as a unit attention. */
    IDENTITY,
    /** Refused if another host holds a session reservation. */
    STATUS,
    /** Refused if another host holds a persistent reservation for exclusive access. */
    READ,
    /** Refused if another host holds a persistent reservation of any type. */
    FLUSH,
    /** Refused on a read-only export. */
    CONTROL,
    /** Refused if a host has set write protection. */
    WRITE
}
