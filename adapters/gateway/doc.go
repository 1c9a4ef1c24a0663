// Package gateway speaks MCP, over HTTP and stdio, in front of the pipeline.
//
// The MCP SDK owns the protocol, with three things put around it. Every method
// that can release something goes to the pipeline unjudged, so that it is
// recorded. The SDK's errors quote their input, so each is replaced by a fixed
// text and recorded. And a tools/call over HTTP that the SDK would certainly
// accept is answered without it, at a fraction of the cost.
package gateway
