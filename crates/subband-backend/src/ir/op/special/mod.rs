//! Ops that fix one application's constants, which their speed and their exactness depend on.

pub(super) mod collaborate;
pub(super) mod connect;
pub(super) mod diffuse;
pub(super) mod lab;
pub(super) mod local_means;
pub(super) mod quadrature;
pub(super) mod tabulate;
pub(super) mod window;
