mod builder;
mod format;
mod instructions;
mod reading;
mod text;
