/** The controller service, which turns Kubernetes' requests into calls of the REST API. */
@NullMarked
package io.blocklane.internal.csi.controller;

import org.jspecify.annotations.NullMarked;
