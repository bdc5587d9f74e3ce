// Runs the WebAssembly build of Perfetto's trace processor, which expects to be a web worker.
// Usage: node trace_processor.js FOLDER TRACE < a JSON list of queries
// Prints a JSON list of [column names, rows]. Field numbers are those of trace_processor.proto.
'use strict';
const fs = require('fs');
const path = require('path');
const vm = require('vm');

const [APPEND, END_LOAD, QUERY] = [1, 2, 3];
const [CELL_NULL, CELL_INTEGER, CELL_REAL, CELL_TEXT] = [1, 2, 3, 4];
const CHUNK_SIZE = 1 << 20;

function varint(value) {
    const bytes = [];
    for (; value > 127; value >>>= 7) bytes.push((value & 127) | 128);
    return Buffer.from([...bytes, value]);
}

function field(number, value) {
    if (typeof value === 'number') return Buffer.concat([varint(number * 8), varint(value)]);
    return Buffer.concat([varint(number * 8 + 2), varint(value.length), value]);
}

function takeVarint(cursor) {
    let value = 0n;
    for (let shift = 0n; ; shift += 7n) {
        const byte = cursor.bytes.readUInt8(cursor.at++);
        value |= BigInt(byte & 127) << shift;
        if (byte < 128) return BigInt.asIntN(64, value);
    }
}

// The contents of each length-delimited field of that number, in any of the messages.
function children(messages, number) {
    const found = [];
    for (const bytes of messages) {
        for (const cursor = {bytes, at: 0}; cursor.at < bytes.length;) {
            const key = Number(takeVarint(cursor));
            const value = takeVarint(cursor);
            if (key % 8 === 0) continue;
            if (key % 8 !== 2) throw new Error(`unexpected wire type ${key % 8}`);
            const content = bytes.subarray(cursor.at, cursor.at += Number(value));
            if (key >> 3 === number) found.push(content);
        }
    }
    return found;
}

// Each cell as JSON text, so that integers keep all 64 bits and reals stay reals.
function cellsOf(batch) {
    const [types, integers, reals, texts] =
        [1, 2, 3, 5].map((number) => Buffer.concat(children([batch], number)));
    const cursor = {bytes: integers, at: 0};
    const strings = texts.toString().split('\0');
    let [realCount, stringCount] = [0, 0];
    return [...types].map((type) => {
        if (type === CELL_NULL) return 'null';
        if (type === CELL_INTEGER) return String(takeVarint(cursor));
        if (type === CELL_TEXT) return JSON.stringify(strings[stringCount++]);
        if (type !== CELL_REAL) throw new Error(`unexpected cell type ${type}`);
        return reals.readDoubleLE(8 * realCount++).toExponential();
    });
}

function check(replies) {
    const error = children(replies, 2).join('');
    if (error) throw new Error(error);
    return replies;
}

function tableOf(results) {
    const columns = children(results.slice(0, 1), 1).map(String);
    const cells = children(results, 3).flatMap(cellsOf);
    const rows = [];
    for (let at = 0; at < cells.length; at += columns.length) {
        rows.push(`[${cells.slice(at, at + columns.length)}]`);
    }
    return `[${JSON.stringify(columns)},[${rows}]]`;
}

// Gives a function that sends one request and returns the replies.
async function startEngine(folder) {
    globalThis.self = globalThis;
    globalThis.location = {href: 'file:///engine_bundle.js'};
    globalThis.importScripts = () => {};
    globalThis.XMLHttpRequest = class {
        open() {}
        send() {
            this.response = fs.readFileSync(path.join(folder, 'trace_processor.wasm'));
        }
    };
    vm.runInThisContext(fs.readFileSync(path.join(folder, 'engine_bundle.js'), 'utf8'));
    await new Promise((resolve) => setTimeout(resolve));
    const received = [];
    const port = {postMessage: (data) => received.push(Buffer.from(data))};
    globalThis.onmessage({data: port});
    let sequence = 0;
    return (method, ...fields) => {
        const request = Buffer.concat([field(1, sequence++), field(2, method), ...fields]);
        port.onmessage({data: new Uint8Array(field(1, request))});
        return children([Buffer.concat(received.splice(0))], 1);
    };
}

async function main(folder, tracePath) {
    console.log = console.error;
    const queries = JSON.parse(fs.readFileSync(0, 'utf8'));
    const call = await startEngine(folder);
    const trace = fs.readFileSync(tracePath);
    for (let at = 0; at < trace.length; at += CHUNK_SIZE) {
        check(children(call(APPEND, field(101, trace.subarray(at, at + CHUNK_SIZE))), 201));
    }
    call(END_LOAD);
    const tables = queries.map((sql) =>
        tableOf(check(children(call(QUERY, field(103, field(1, Buffer.from(sql)))), 203))));
    process.stdout.write(`[${tables}]\n`);
}

main(process.argv[2], process.argv[3]).catch((error) => {
    console.error(error.message);
    process.exitCode = 1;
});
