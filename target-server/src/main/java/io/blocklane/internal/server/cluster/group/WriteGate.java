package io.blocklane.internal.server.cluster.group;

/**
 * Says whether a write may go into a group's log. The leader's worker asks just before it builds the entry. Once the
 * catalog has closed a gate, every write that passed it is therefore ahead of the group's next control entry.
 */
public interface WriteGate {
    WriteGate ALWAYS_OPEN = group -> State.OPEN;

    enum State {
        OPEN,
        /** The write waits for a moment, while other groups take their snapshots. */
        HELD,
        /** The volume is changing groups, or is in another one. */
        CLOSED
    }

    State stateIn(int group);
}
