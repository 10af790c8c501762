package io.blocklane.internal.server.export.reservation;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;

/**
 * The identity under which a host holds a registration or a reservation. Each storage protocol has its own kind.
 *
 * <p>The stored form has no type name, for compatibility with existing data. The kinds are told apart by their fields.
 */
@JsonTypeInfo(use = JsonTypeInfo.Id.DEDUCTION)
@JsonSubTypes({@JsonSubTypes.Type(NexusId.class), @JsonSubTypes.Type(NvmeHostId.class)})
public sealed interface Registrant permits NexusId, NvmeHostId {}
